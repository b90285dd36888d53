/* Unions whose members gcc has left out of the debug info. */
#pragma once

#include "dwarf/debug_info.h"

/* `alias` is what the typedef has been converted to. It gets members if it is such a union. */
void transparent_union_complete(struct debug_info *info, Dwarf_Die *typedef_die, struct type *alias);
