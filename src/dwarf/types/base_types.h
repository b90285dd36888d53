/* DWARF's numbers. */
#pragma once

#include "dwarf/debug_info.h"

/* Fills in `type`, which has the DIE's name and size already. */
void base_type_describe(struct arena *arena, const struct arch *arch, Dwarf_Die *die, struct type *type);
/* For a number or an enum. */
void base_type_set_byte_order(Dwarf_Die *die, struct type *type);
