#include "arch/x86/effects.h"

#include "arch/x86/probing.h"

static const struct expr *flag(struct arena *arena, unsigned bit)
{
	return expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, expr_register(arena, X86_FLAGS), bit), 1);
}

const struct expr *x86_branch_taken(struct arena *arena, const struct instruction *instruction)
{
	enum { CARRY = 0, PARITY = 2, ZERO = 6, SIGN = 7, OVERFLOW = 11 };
	struct x86_decoded decoded;
	if (instruction->flow != FLOW_BRANCH)
		return expr_constant(arena, instruction->flow == FLOW_JUMP);
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded) || !x86_uprobe_emulates(instruction))
		return NULL;
	const struct expr *less = expr_binary(arena, OP_XOR, flag(arena, SIGN), flag(arena, OVERFLOW));
	const struct expr *conditions[] = {
		flag(arena, OVERFLOW),
		flag(arena, CARRY),
		flag(arena, ZERO),
		expr_binary(arena, OP_OR, flag(arena, CARRY), flag(arena, ZERO)),
		flag(arena, SIGN),
		flag(arena, PARITY),
		less,
		expr_binary(arena, OP_OR, less, flag(arena, ZERO)),
	};
	/* The opcode's low nibble is the condition; its lowest bit negates it. */
	unsigned code = decoded.instruction.opcode & 0xf;
	return code & 1 ? expr_not(arena, conditions[code / 2]) : conditions[code / 2];
}

static const struct expr *register_or_zero(struct arena *arena, ZydisRegister reg)
{
	int number = x86_register_number(reg);
	return number < 0 ? expr_constant(arena, 0) : expr_register(arena, (unsigned)number);
}

static const struct expr *address_of(struct arena *arena, const struct instruction *instruction,
                                     const ZydisDecodedOperand *operand)
{
	uint64_t displacement = (uint64_t)operand->mem.disp.value;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return expr_address(arena, instruction_end(instruction) + displacement);
	if (operand->mem.base == ZYDIS_REGISTER_NONE && operand->mem.index == ZYDIS_REGISTER_NONE)
		return expr_address(arena, displacement); /* in code that is not position-independent */
	const struct expr *index =
		expr_with(arena, OP_MULTIPLY, register_or_zero(arena, operand->mem.index), operand->mem.scale);
	const struct expr *base = expr_binary(arena, OP_ADD, register_or_zero(arena, operand->mem.base), index);
	return expr_with(arena, OP_ADD, base, displacement);
}

const struct expr *x86_jump_target(struct arena *arena, const struct instruction *instruction)
{
	struct x86_decoded decoded;
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded))
		return expr_missing(arena, &reason_unreachable);
	const ZydisDecodedOperand *operand = &decoded.operands[0];
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return register_or_zero(arena, operand->reg.value);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return expr_address(arena, instruction->target);
	const struct expr *address = address_of(arena, instruction, operand);
	/* In jmp *table(,%rax,8) the displacement is the base: an index of 0 is no null pointer. */
	if (operand->mem.base == ZYDIS_REGISTER_NONE && operand->mem.index != ZYDIS_REGISTER_NONE) {
		int64_t table;
		const struct expr *index = expr_base(address, &table);
		address = expr_binary(arena, OP_ADD, expr_address(arena, (uint64_t)table), index);
	}
	return expr_load(arena, address, 8, SPACE_OWN);
}

bool x86_describe_store(struct arena *arena, const struct instruction *instruction, struct store *store)
{
	struct x86_decoded decoded;
	const ZydisDecodedOperand *to = &decoded.operands[0], *from = &decoded.operands[1];
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded) ||
	    !decoded.instruction.operand_count_visible || to->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) || to->mem.segment == ZYDIS_REGISTER_FS ||
	    to->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	*store = (struct store){ address_of(arena, instruction, to), to->size / 8U, NULL };
	if (decoded.instruction.mnemonic != ZYDIS_MNEMONIC_MOV)
		return true;
	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		store->value = expr_constant(arena, from->imm.value.u);
	else if (x86_register_number(from->reg.value) >= 0 &&
	         (from->reg.value < ZYDIS_REGISTER_AH || from->reg.value > ZYDIS_REGISTER_BH))
		store->value = register_or_zero(arena, from->reg.value);
	return true;
}
