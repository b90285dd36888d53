/* Decoding with Zydis. struct arch says what the functions without a comment do. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/x86/regs/regs.h"

struct x86_decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_decode_fully(const uint8_t *bytes, size_t size, struct x86_decoded *decoded);
/* The number of the register that holds `reg`, or -1. */
int x86_register_number(ZydisRegister reg);
enum flow x86_flow_of(const ZydisDecodedInstruction *instruction);

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);
