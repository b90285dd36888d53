/* The members and enumerators of DWARF's types. */
#pragma once

#include "dwarf/debug_info.h"

struct type_body *type_body_from_die(struct debug_info *info, Dwarf_Die *die, const struct type *owner);
bool die_is_record(Dwarf_Die *die);
/* Whether the definitions that `name` has across units agree; *definition is one of them. */
bool record_definition(struct debug_info *info, const char *name, Dwarf_Die *definition);
