/* What only the debug info knows of a function's name. */
#pragma once

#include "dwarf/debug_info.h"
#include "dwarf/names/name_tree.h"

/* A C++ function's name, with the program's own default arguments and inline namespaces marked; or NULL. */
struct name_node *cxx_die_name(struct arena *arena, struct debug_info *info, Dwarf_Die *function);
/* Like "(Id, char const*) const". Without `keeps_typedefs`, it has what they stand for. */
const char *cxx_die_parameters(struct arena *arena, struct debug_info *info, Dwarf_Die *function, bool keeps_typedefs);
/* A Rust function's demangled name, with this instance's types in place of T and Self. */
const char *rust_die_name(struct arena *arena, struct debug_info *info, Dwarf_Die *function, const char *demangled);
