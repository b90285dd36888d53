#include "arch/x86/decode.h"

bool x86_decode_fully(const uint8_t *bytes, size_t size, struct x86_decoded *decoded)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands));
}

int x86_register_number(ZydisRegister reg)
{
	static const int in_encoding_order[] = { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI };
	if (reg >= ZYDIS_REGISTER_FLAGS && reg <= ZYDIS_REGISTER_RFLAGS)
		return X86_FLAGS;
	if (reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7)
		return X86_ST0 + (int)(reg - ZYDIS_REGISTER_ST0);
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_RDI)
		return in_encoding_order[whole - ZYDIS_REGISTER_RAX];
	if (whole >= ZYDIS_REGISTER_R8 && whole <= ZYDIS_REGISTER_R15)
		return X86_R8 + (int)(whole - ZYDIS_REGISTER_R8);
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return X86_XMM0 + (int)(whole - ZYDIS_REGISTER_ZMM0);
	return -1;
}

enum flow x86_flow_of(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return instruction->mnemonic == ZYDIS_MNEMONIC_JMP ? FLOW_JUMP : FLOW_NEXT;
	case ZYDIS_CATEGORY_COND_BR:
		return instruction->mnemonic == ZYDIS_MNEMONIC_XEND ? FLOW_NEXT : FLOW_BRANCH;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		break;
	}
	ZydisMnemonic mnemonic = instruction->mnemonic;
	bool stops = mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_UD1 ||
	             mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3;
	return stops ? FLOW_STOP : FLOW_NEXT;
}

static register_set set_of(ZydisRegister reg)
{
	int number = x86_register_number(reg);
	return number < 0 ? NO_REGISTERS : registers_of((unsigned)number);
}

static bool may_widen(const ZydisDecodedInstruction *raw)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		return true;
	default:
		return false;
	}
}

static bool only_copies(const struct x86_decoded *decoded)
{
	ZydisInstructionCategory category = decoded->instruction.meta.category;
	return category == ZYDIS_CATEGORY_DATAXFER && decoded->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       decoded->instruction.mnemonic != ZYDIS_MNEMONIC_MOVBE;
}

/* xor %eax,%eax and its like only seem to read. */
static bool clears_register(const struct x86_decoded *decoded)
{
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	const ZydisDecodedOperand *operands = decoded->operands;
	return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_XORPS ||
	        mnemonic == ZYDIS_MNEMONIC_XORPD || mnemonic == ZYDIS_MNEMONIC_PXOR ||
	        mnemonic == ZYDIS_MNEMONIC_SBB) &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == operands[1].reg.value;
}

static void refer_by_constant(struct instruction *instruction, uint64_t constant)
{
	instruction->refers_to = constant;
	instruction->refers_by_constant = true;
}

static void note_operand(const ZydisDecodedOperand *operand, struct instruction *instruction)
{
	bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (written)
			registers_add(&instruction->writes, set_of(operand->reg.value));
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			registers_add(&instruction->reads, set_of(operand->reg.value));
		if (operand->reg.value == ZYDIS_REGISTER_X87STATUS)
			registers_add(&instruction->writes, registers_range(X86_ST0, 8));
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		instruction->reads_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
		instruction->writes_memory |= written;
		if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
		    operand->mem.index == ZYDIS_REGISTER_NONE && x86_register_number(operand->mem.base) >= 0) {
			instruction->memory_base = (uint8_t)x86_register_number(operand->mem.base);
			instruction->memory_offset = (int32_t)operand->mem.disp.value;
			instruction->memory_size = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN
			                                   ? 1
			                                   : (uint8_t)MIN(operand->size / 8, UINT8_MAX);
		}
		registers_add(&instruction->reads,
		              registers_union(set_of(operand->mem.base), set_of(operand->mem.index)));
		if (operand->mem.base == ZYDIS_REGISTER_RIP)
			instruction->refers_to = instruction_end(instruction) + (uint64_t)operand->mem.disp.value;
		else if (operand->mem.base == ZYDIS_REGISTER_NONE && operand->mem.segment == ZYDIS_REGISTER_DS)
			refer_by_constant(instruction, (uint64_t)operand->mem.disp.value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		if (operand->imm.is_relative)
			instruction->target = instruction_end(instruction) + operand->imm.value.u;
		else if (operand->size >= 32 && !instruction->refers_to && !instruction->writes_memory)
			refer_by_constant(instruction, operand->imm.value.u);
	}
}

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *instruction)
{
	struct x86_decoded decoded;
	if (!x86_decode_fully(bytes, size, &decoded))
		return false;
	const ZydisDecodedInstruction *raw = &decoded.instruction;
	*instruction = (struct instruction){
		.address = address,
		.bytes = bytes,
		.length = raw->length,
		.flow = x86_flow_of(raw),
		.only_copies = only_copies(&decoded),
		.does_nothing = raw->mnemonic == ZYDIS_MNEMONIC_NOP || raw->mnemonic == ZYDIS_MNEMONIC_ENDBR64,
		.is_switch = raw->attributes & ZYDIS_ATTRIB_HAS_NOTRACK,
	};
	for (unsigned i = 0; i < raw->operand_count && !instruction->does_nothing; i++)
		note_operand(&decoded.operands[i], instruction);
	bool stores_one_float = raw->mnemonic == ZYDIS_MNEMONIC_MOVSS || raw->mnemonic == ZYDIS_MNEMONIC_MOVSD ||
	                        raw->mnemonic == ZYDIS_MNEMONIC_VMOVSS || raw->mnemonic == ZYDIS_MNEMONIC_VMOVSD;
	bool stores_vector = instruction_reads(instruction, registers_range(X86_XMM0, 16)) && !stores_one_float;
	instruction->writes_in_bulk =
		instruction->writes_memory && (stores_vector || raw->attributes & ZYDIS_ATTRIB_HAS_REP);
	instruction->only_widens = may_widen(raw) && !instruction->reads_memory &&
	                           registers_equal(instruction->reads, instruction->writes);
	/* A push is often just a short way to move the stack pointer. */
	if (clears_register(&decoded) || raw->mnemonic == ZYDIS_MNEMONIC_PUSH)
		instruction->reads = NO_REGISTERS;
	if (raw->meta.category == ZYDIS_CATEGORY_SYSCALL || raw->mnemonic == ZYDIS_MNEMONIC_VZEROALL) {
		instruction->writes = ALL_REGISTERS;
		instruction->writes_memory = true;
	}
	return true;
}
