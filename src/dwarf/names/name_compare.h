/* Whether the name that a user typed means the name that a program has, once both are trees. */
#pragma once

#include "dwarf/names/name_tree.h"

/* Which paths may lack their first parts. */
enum name_reach {
	REACH_EXACT,
	REACH_ANY_NAMESPACE, /* the function's own */
	REACH_LOOSE,         /* those in its brackets too */
};

/* For two paths from name_parse_path, or two phrases. */
bool name_means(const struct name_node *wanted, const struct name_node *actual, enum name_reach reach);
