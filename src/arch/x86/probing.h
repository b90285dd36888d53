/* What the kernel's uprobes, or a detour, would do with an instruction. struct arch describes each. */
#pragma once

#include "arch/x86/decode.h"

const char *x86_uprobe_refusal(const struct instruction *instruction);
bool x86_uprobe_emulates(const struct instruction *instruction);
bool x86_can_displace(const struct instruction *instruction);
