/* What a function takes and returns, as a text that is the same for all that one pointer could hold. */
#pragma once

#include "dwarf/routine.h"

/* NULL if the debug info does not have it. */
const char *routine_signature(struct arena *arena, struct routine *routine);
/*
 * Those of the function pointers that the routine is given, and that return what it does: its parameters, or with
 * `member`, the members at that offset in the structs that they lead to.
 */
string_list routine_given_signatures(struct arena *arena, struct routine *routine, const int32_t *member);
