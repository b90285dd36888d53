/* Which instructions take a probe. struct arch describes each function. */
#pragma once

#include "arch/arch.h"

const char *aarch64_uprobe_refusal(const struct instruction *instruction);
bool aarch64_uprobe_emulates(const struct instruction *instruction);
bool aarch64_can_displace(const struct instruction *instruction);
