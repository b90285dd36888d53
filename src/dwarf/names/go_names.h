/* Go's names, as people write them and as the linker does. */
#pragma once

#include "dwarf/names/name_match.h"

/* Whether a user's name can be one of Go's. */
bool go_name_is_possible(const char *wanted);
/* The function's own word, by which to search for it: "Push" of main.(*List[int]).Push. NULL for a glob. */
const char *go_name_stem(struct arena *arena, const char *wanted);
/* A short name, and a pointer's method without its star, match only with `is_loose`. */
enum name_match go_name_match(const char *wanted, const char *actual, bool is_loose);
/* Whether a wrapper of that name can stand for that function: both end in the same word. */
bool go_names_end_alike(const char *wrapper, const char *function);
