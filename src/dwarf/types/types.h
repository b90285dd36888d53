/* DWARF's types as struct type. They live as long as the image. */
#pragma once

#include "dwarf/debug_info.h"

/* What its DW_AT_type names; void if it has none. */
const struct type *die_type(struct debug_info *info, Dwarf_Die *die);
/* The type that the DIE itself describes. */
const struct type *type_of_die(struct debug_info *info, Dwarf_Die *die);
/* By a name such as "struct conn" or "size_t"; `unit` is tried first, and may be NULL. NULL if there is none. */
const struct type *type_named(struct debug_info *info, struct unit *unit, const char *name);
