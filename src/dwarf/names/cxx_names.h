/* C++'s many spellings of one name. */
#pragma once

#include "dwarf/names/name_tree.h"

/* Each gives the same tree for every spelling, or NULL for a malformed text. */
struct name_node *cxx_name_parse(struct arena *arena, const char *text);
/* Of "(int, const char *) const". */
struct name_node *cxx_parameters_parse(struct arena *arena, const char *text);
