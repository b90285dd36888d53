#include "arch/x86/prologue.h"

#include "arch/x86/decode.h"

/* MAX_REGISTERS for one whose bytes are not followed: %ah and its kin, and the x87's. */
static unsigned followed_number(ZydisRegister reg)
{
	int number = x86_register_number(reg);
	bool is_high_byte = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
	return number >= 0 && number < X86_ST0 && !is_high_byte ? (unsigned)number : MAX_REGISTERS;
}

static struct frame_address address_of(const struct prologue *prologue, const ZydisDecodedOperand *operand)
{
	if (operand->mem.index != ZYDIS_REGISTER_NONE)
		return (struct frame_address){ 0 };
	return prologue_address(prologue, followed_number(operand->mem.base), operand->mem.disp.value);
}

static struct tracked read_operand(const struct prologue *prologue, const ZydisDecodedOperand *operand, unsigned size)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return prologue_load(prologue, address_of(prologue, operand), size);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return prologue_read(prologue, followed_number(operand->reg.value), size);
	return (struct tracked){ 0 };
}

static void write_operand(struct prologue *prologue, const ZydisDecodedOperand *operand, struct tracked value)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		prologue_store(prologue, address_of(prologue, operand), value, MIN(operand->size / 8U, 64));
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		prologue_write(prologue, (unsigned)x86_register_number(operand->reg.value),
		               followed_number(operand->reg.value) < MAX_REGISTERS ? value : (struct tracked){ 0 });
}

static bool is_copy(const struct x86_decoded *decoded)
{
	static const ZydisMnemonic copies[] = {
		ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,  ZYDIS_MNEMONIC_MOVSX,   ZYDIS_MNEMONIC_MOVSXD,
		ZYDIS_MNEMONIC_MOVD,   ZYDIS_MNEMONIC_MOVQ,   ZYDIS_MNEMONIC_MOVSS,   ZYDIS_MNEMONIC_MOVSD,
		ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVUPS, ZYDIS_MNEMONIC_MOVAPD,  ZYDIS_MNEMONIC_MOVLPD,
		ZYDIS_MNEMONIC_MOVDQA, ZYDIS_MNEMONIC_MOVDQU, ZYDIS_MNEMONIC_VMOVD,   ZYDIS_MNEMONIC_VMOVQ,
		ZYDIS_MNEMONIC_VMOVSS, ZYDIS_MNEMONIC_VMOVSD, ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVUPS,
	};
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		if (decoded->instruction.mnemonic == copies[i])
			return decoded->instruction.operand_count_visible == 2;
	return false;
}

/* Sets `result` for the few instructions with a result that can be followed. */
static bool compute(struct prologue *prologue, const struct x86_decoded *decoded, struct tracked *result)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	bool with_constant =
		decoded->instruction.operand_count_visible == 2 && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (is_copy(decoded)) {
		*result = read_operand(prologue, from, MIN(to->size, from->size) / 8U);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
		result->address = address_of(prologue, from);
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) && with_constant) {
		result->address = read_operand(prologue, to, to->size / 8U).address;
		result->address.offset += mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s;
	} else if (mnemonic == ZYDIS_MNEMONIC_AND && with_constant && from->imm.value.u == 1 && to->size == 8) {
		/* LLVM stores a bool so. Seen with clang 14: prologue.c and scalars.c, at -O0. */
		*result = read_operand(prologue, to, 1);
	} else {
		return false;
	}
	return true;
}

void x86_step_prologue(struct prologue *prologue, const struct instruction *instruction)
{
	struct x86_decoded decoded;
	struct tracked result = { 0 };
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded))
		return;
	if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) {
		struct frame_address top = prologue_address(prologue, X86_SP, -8);
		prologue_store(prologue, top, read_operand(prologue, &decoded.operands[0], 8), 8);
		prologue_write(prologue, X86_SP, (struct tracked){ .address = top });
	} else if (compute(prologue, &decoded, &result)) {
		write_operand(prologue, &decoded.operands[0], result);
	} else {
		for (unsigned i = 0; i < decoded.instruction.operand_count; i++)
			if (decoded.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				write_operand(prologue, &decoded.operands[i], result);
	}
}
