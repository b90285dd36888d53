/* Rust's spellings of one name. */
#pragma once

#include "dwarf/names/name_tree.h"

/* The same tree for every spelling, or NULL for a malformed text. */
struct name_node *rust_name_parse(struct arena *arena, const char *text);
bool is_rust_symbol(const char *mangled);
