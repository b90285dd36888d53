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

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction);
void x86_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                         address_list *references);
bool x86_describe_store(struct arena *arena, const struct instruction *instruction, struct store *store);
const char *x86_uprobe_refusal(const struct instruction *instruction);
bool x86_uprobe_emulates(const struct instruction *instruction);
bool x86_can_displace(const struct instruction *instruction);
void x86_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls);
void x86_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, reference_list *stores);
const struct expr *x86_branch_taken(struct arena *arena, const struct instruction *instruction);
const struct expr *x86_jump_target(struct arena *arena, const struct instruction *instruction);
