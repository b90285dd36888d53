#include "arch/x86/stub/references.h"

#include "arch/x86/decode.h"
#include "arch/x86/detour.h"

enum { CALL_OR_JUMP = 1, BRANCH = 2, LEA = 4, XBEGIN = 8 };

/* What the byte before a displacement may be part of, and the byte before that. */
static const uint8_t by_last_byte[256] = {
	[0xe8] = CALL_OR_JUMP, [0xe9] = CALL_OR_JUMP, [0x80 ... 0x8f] = BRANCH,
	[0xf8] = XBEGIN,       [0x05] = LEA,          [0x0d] = LEA,
	[0x15] = LEA,          [0x1d] = LEA,          [0x25] = LEA,
	[0x2d] = LEA,          [0x35] = LEA,          [0x3d] = LEA,
};
static const uint8_t by_byte_before[256] = { [0x0f] = BRANCH, [0x8d] = LEA, [0xc7] = XBEGIN };

static void scan_constants(const uint8_t *bytes, size_t size, uint64_t address, struct reference_sink *sink)
{
	size_t width = sink->start >> 32 ? 8 : 4;
	for (size_t at = 1; at + width <= size; at++) {
		uint64_t constant = width == 8 ? read_number(bytes + at, 8) : read_number(bytes + at, 4);
		if (constant - sink->start < sink->size)
			sink->add_constant(sink, constant, address + at);
	}
}

void x86_scan_far_references(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                             struct reference_sink *sink)
{
	unsigned may_be = CALL_OR_JUMP;
	for (size_t at = 1; at + 4 <= size; may_be = by_byte_before[bytes[at - 1]] | CALL_OR_JUMP, at++) {
		unsigned kind = may_be & by_last_byte[bytes[at - 1]];
		if (!kind)
			continue;
		uint64_t target = address + at + 4 + (uint64_t)sign_extend(read_number(bytes + at, 4), 32);
		if (target - sink->start < sink->size)
			sink->add(sink, target, kind == LEA);
	}
	if (is_fixed)
		scan_constants(bytes, size, address, sink);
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
	enum { SHORT_BRANCH = 0x70, LOOP = 0xe0, JUMP = 0xeb };
	bool jumps = (bytes[0] & 0xf0) == SHORT_BRANCH || (bytes[0] & 0xfc) == LOOP || bytes[0] == JUMP;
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
