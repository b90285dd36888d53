/* What an instruction is about to do, as exprs. struct arch describes each. */
#pragma once

#include "arch/x86/decode.h"

const struct expr *x86_branch_taken(struct arena *arena, const struct instruction *instruction);
const struct expr *x86_jump_target(struct arena *arena, const struct instruction *instruction);
bool x86_describe_store(struct arena *arena, const struct instruction *instruction, struct store *store);
