/* The arm64 registers, numbered densely: those up to the pc as the kernel saves them. The table has DWARF's numbers. */
#pragma once

#include "arch/arch.h"

enum aarch64_register {
	AARCH64_X0,
	AARCH64_X8 = 8, /* at the entry, where to put a result that is returned in memory */
	AARCH64_X16 = 16,
	AARCH64_X17,
	AARCH64_FP = 29,
	AARCH64_LR,
	AARCH64_SP,
	AARCH64_PC,
	AARCH64_PSTATE,
	AARCH64_TPIDR,
	AARCH64_V0,
	AARCH64_REGISTER_COUNT = AARCH64_V0 + 32,
};

_Static_assert((int)AARCH64_REGISTER_COUNT <= (int)MAX_REGISTERS, "a register_set must hold them all");

extern const struct register_info aarch64_registers[AARCH64_REGISTER_COUNT];
