/* What an indirect jump is: a computed goto or a tail call, and perhaps disguised as a retpoline. */
#pragma once

#include "dwarf/code/code.h"

/* Whether the routine takes the address of one of its own labels, or of a table of them. */
bool routine_has_computed_gotos(struct routine *routine);
/* Whether the jump goes through such a table, and so stays in the routine. */
bool jump_is_through_label_table(struct routine *routine, const struct instruction *jump);
/* Where a call that is really a retpoline's jump goes; NULL for any other instruction. */
const struct expr *retpoline_target(struct arena *arena, struct routine *routine, const struct instruction *call);
/* Whether this return instruction is a retpoline's, and so no return. */
bool return_is_retpoline(struct routine *routine, const struct instruction *instruction);
/* Under -mharden-sls, gcc calls through a pointer by way of a few instructions within the caller itself. */
bool jump_ends_own_thunk(struct routine *routine, const struct instruction *jump);
