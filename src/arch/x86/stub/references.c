#include "arch/x86/stub/references.h"

#include "arch/x86/decode.h"
#include "arch/x86/detour.h"

void x86_scan_far_references(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                             struct reference_sink *sink)
{
	enum { CALL_OR_JUMP = 0xe8, ESCAPE = 0x0f, BRANCH = 0x80, LEA = 0x8d, XBEGIN = 0xf8c7 };
	enum { RELATIVE_MASK = 0xc7, RELATIVE = 0x05 };
	for (size_t at = 1; at + 4 <= size; at++) {
		uint64_t word = read_number(bytes + at, 4), target = address + at + 4 + (uint64_t)(int32_t)word;
		uint64_t constant = sink->start >> 32 && at + 8 <= size ? read_number(bytes + at, 8) : word;
		if (is_fixed && constant - sink->start < sink->size)
			sink->add_constant(sink, constant, address + at);
		if (target - sink->start >= sink->size)
			continue;
		unsigned last = bytes[at - 1], before = at > 1 ? bytes[at - 2] : 0;
		bool is_taken = before == LEA && (last & RELATIVE_MASK) == RELATIVE;
		if (is_taken || (last & ~1U) == CALL_OR_JUMP || (before == ESCAPE && (last & 0xf0) == BRANCH) ||
		    (last << 8 | before) == XBEGIN)
			sink->add(sink, target, is_taken);
	}
}

bool x86_has_constant_at(const struct instruction *instruction, uint64_t source)
{
	struct x86_decoded decoded;
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded))
		return true;
	const ZydisDecodedInstruction *raw = &decoded.instruction;
	uint64_t offset = source - instruction->address;
	return (raw->raw.imm[0].size && raw->raw.imm[0].offset == offset && !raw->raw.imm[0].is_relative) ||
	       (raw->raw.disp.size && raw->raw.disp.offset == offset && !(raw->attributes & ZYDIS_ATTRIB_IS_RELATIVE));
}

uint64_t x86_short_jump_target(const uint8_t *bytes, uint64_t address)
{
	enum { BRANCH = 0x70, LOOP = 0xe0, JUMP = 0xeb };
	bool jumps = (bytes[0] & 0xf0) == BRANCH || (bytes[0] & 0xfc) == LOOP || bytes[0] == JUMP;
	return jumps ? address + 2 + (uint64_t)sign_extend(bytes[1], 8) : 0;
}

bool x86_is_through_register(const struct instruction *instruction)
{
	struct x86_decoded decoded;
	return !x86_decode_fully(instruction->bytes, instruction->length, &decoded) ||
	       decoded.operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
	       decoded.operands[0].mem.base != ZYDIS_REGISTER_RIP;
}

bool x86_is_padding(const struct instruction *instruction)
{
	enum { ENDBR64_PREFIX = 0xf3 };
	return instruction->bytes[0] == X86_INT3 ||
	       (instruction->does_nothing && instruction->bytes[0] != ENDBR64_PREFIX);
}

bool x86_computes_address(const struct instruction *instruction)
{
	struct x86_decoded decoded;
	if (instruction->only_copies || instruction->flow == FLOW_CALL)
		return false;
	if (!x86_decode_fully(instruction->bytes, instruction->length, &decoded))
		return true;
	switch (decoded.instruction.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		return decoded.operands[1].mem.base != ZYDIS_REGISTER_RIP;
	case ZYDIS_MNEMONIC_XOR:
		return decoded.operands[1].type != ZYDIS_OPERAND_TYPE_MEMORY;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_POP:
		return false;
	default:
		return decoded.instruction.meta.category != ZYDIS_CATEGORY_CMOV;
	}
}
