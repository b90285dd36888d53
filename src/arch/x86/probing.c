#include "arch/x86/probing.h"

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
	       category == ZYDIS_CATEGORY_IOSTRINGOP || x86_flow_of(instruction) == FLOW_STOP ||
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
