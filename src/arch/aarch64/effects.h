/* What an instruction is about to do, as exprs over the registers before it. struct arch describes each. */
#pragma once

#include "arch/arch.h"

const struct expr *aarch64_branch_taken(struct arena *arena, const struct instruction *instruction);
const struct expr *aarch64_jump_target(struct arena *arena, const struct instruction *instruction);
bool aarch64_describe_store(struct arena *arena, const struct instruction *instruction, struct store *store);
const struct expr *aarch64_written_value(struct arena *arena, const struct instruction *instruction, unsigned number);
