/* What an instruction does, and what the kernel's uprobes would do with it. */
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

static enum flow flow_of(const ZydisDecodedInstruction *instruction)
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

/*
 * The kernel judges a vector instruction by its opcode byte alone, as if it had no VEX prefix. So it refuses
 * some, and may take others for a jump or a push and emulate that. These are moves and arithmetic either way.
 */
static bool is_harmless_vector_opcode(uint8_t opcode)
{
	return (opcode >= 0x10 && opcode <= 0x15) || (opcode >= 0x28 && opcode <= 0x2d) ||
	       (opcode >= 0x58 && opcode <= 0x5f);
}

static bool traps(const ZydisDecodedInstruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->mnemonic;
	ZydisInstructionCategory category = instruction->meta.category;
	return category == ZYDIS_CATEGORY_INTERRUPT || category == ZYDIS_CATEGORY_IO ||
	       category == ZYDIS_CATEGORY_IOSTRINGOP || flow_of(instruction) == FLOW_STOP ||
	       (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) || mnemonic == ZYDIS_MNEMONIC_CLI ||
	       mnemonic == ZYDIS_MNEMONIC_STI || instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       mnemonic == ZYDIS_MNEMONIC_XBEGIN;
}

static bool can_be_displaced(const ZydisDecodedInstruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->mnemonic;
	ZydisInstructionCategory category = instruction->meta.category;
	return !traps(instruction) && category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_SYSRET &&
	       mnemonic != ZYDIS_MNEMONIC_PUSHFQ && mnemonic != ZYDIS_MNEMONIC_PUSHF;
}

static const char *refusal_of(const ZydisDecodedInstruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->mnemonic;
	ZydisInstructionCategory category = instruction->meta.category;
	if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSRET)
		return "a probe on a system call instruction would kill the program";
	for (unsigned i = 0; i < instruction->raw.prefix_count; i++) {
		uint8_t prefix = instruction->raw.prefixes[i].value;
		if (prefix == 0xf0 || prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e)
			return "the kernel does not probe an instruction with a lock, notrack or segment prefix";
	}
	/* Linux 6.18 puts a call over the shorter one, and so writes into the red zone; later ones use the longer. */
	if (mnemonic == ZYDIS_MNEMONIC_NOP && (instruction->length == 5 || instruction->length == 10))
		return "some kernels rewrite a probed nop of this size as a call, which can overwrite the red zone";
	if (traps(instruction))
		return "a trapping or privileged instruction cannot be probed";
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_VEX ||
	     !is_harmless_vector_opcode(instruction->opcode)))
		return "the kernel may refuse or misread this vector instruction";
	if (instruction->opcode == 0x90 && mnemonic == ZYDIS_MNEMONIC_XCHG)
		return "the kernel would take this exchange for a nop";
	if (mnemonic == ZYDIS_MNEMONIC_PUSHFQ || mnemonic == ZYDIS_MNEMONIC_PUSHF)
		return "a single step here would leak the trap flag into the program";
	if (instruction->raw.imm[0].is_relative && (instruction->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
		return "the kernel does not probe a branch with a size prefix";
	return NULL;
}

static bool is_emulated(const ZydisDecodedInstruction *instruction)
{
	uint8_t opcode = instruction->opcode;
	bool is_loop = opcode >= 0xe0 && opcode <= 0xe3;
	if (instruction->raw.imm[0].is_relative)
		return !is_loop;
	return instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (opcode == 0x90 || (opcode >= 0x50 && opcode <= 0x57));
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
		.flow = flow_of(raw),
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

const char *x86_uprobe_refusal(const struct instruction *instruction)
{
	struct x86_decoded decoded;
	bool is_decoded = x86_decode_fully(instruction->bytes, instruction->length, &decoded);
	return is_decoded ? refusal_of(&decoded.instruction) : "the code there cannot be decoded";
}

bool x86_uprobe_emulates(const struct instruction *instruction)
{
	struct x86_decoded decoded;
	return x86_decode_fully(instruction->bytes, instruction->length, &decoded) && is_emulated(&decoded.instruction);
}

bool x86_can_displace(const struct instruction *instruction)
{
	struct x86_decoded decoded;
	return x86_decode_fully(instruction->bytes, instruction->length, &decoded) &&
	       can_be_displaced(&decoded.instruction);
}

/* The ModRM byte of an operand that counts from the next instruction. */
enum { RELATIVE_MASK = 0xc7, RELATIVE = 0x05 };

void x86_scan_calls(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, call_list *calls)
{
	enum { CALL = 0xe8, LENGTH = 5 };
	for (size_t at = 0; at + LENGTH <= size; at++) {
		uint64_t target =
			bytes[at] == CALL ? at + LENGTH + sign_extend(read_number(bytes + at + 1, 4), 32) : size;
		if (target < size)
			PUSH(arena, calls, { address + target, address + at });
	}
}

/* mov %REG,X(%rip) and movq $N,X(%rip) */
void x86_scan_stores(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, reference_list *stores)
{
	enum { REX_W_MASK = 0xf8, REX_W = 0x48, FROM_REGISTER = 0x89, FROM_CONSTANT = 0xc7, LENGTH = 7 };
	for (size_t at = 0; at + LENGTH <= size; at++) {
		uint8_t opcode = bytes[at + 1];
		if ((opcode != FROM_REGISTER && opcode != FROM_CONSTANT) || (bytes[at] & REX_W_MASK) != REX_W ||
		    (bytes[at + 2] & RELATIVE_MASK) != RELATIVE)
			continue;
		uint64_t end = address + at + LENGTH + (opcode == FROM_CONSTANT ? 4 : 0);
		PUSH(arena, stores, { end + (uint64_t)sign_extend(read_number(bytes + at + 3, 4), 32), address + at });
	}
}

void x86_scan_references(struct arena *arena, const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                         address_list *references)
{
	enum { LEA = 0x8d };
	for (size_t at = 2; at + 4 <= size; at++) {
		uint64_t word = read_number(bytes + at, 4), target = at + 4 + (uint64_t)sign_extend(word, 32);
		if (bytes[at - 2] == LEA && (bytes[at - 1] & RELATIVE_MASK) == RELATIVE && target < size)
			PUSH(arena, references, address + target);
		else if (is_fixed && word - address < size)
			PUSH(arena, references, word);
	}
}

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
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded) || !is_emulated(&decoded.instruction))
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
