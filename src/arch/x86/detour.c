/* An instruction rewritten to run elsewhere. It leaves the registers, the flags and the return address as it would. */
#include "arch/x86/detour.h"

#include "arch/x86/decode.h"

struct builder {
	struct detour *detour;
	const uint8_t *bytes;
	struct x86_decoded decoded;
	uint64_t from, next, to;
	bool runs_on; /* the next instruction's copy follows, so no jump is needed to get there */
	bool is_out_of_reach;
};

static void emit(struct builder *builder, const void *bytes, size_t size)
{
	memcpy(builder->detour->bytes + builder->detour->size, bytes, size);
	builder->detour->size += size;
}

#define EMIT(builder, ...) emit(builder, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void emit_word(struct builder *builder, uint32_t word)
{
	emit(builder, &word, sizeof(word));
}

static void mark(struct builder *builder, uint64_t pc, unsigned pushed, bool is_done)
{
	struct detour *detour = builder->detour;
	detour->points[detour->point_count++] = (struct detour_point){ detour->size, pc, pushed, is_done };
}

/* Fills in a displacement of the instruction that was just emitted. */
static void aim(struct builder *builder, unsigned field, uint64_t target)
{
	int64_t distance = (int64_t)(target - (builder->to + builder->detour->size));
	int32_t narrow = (int32_t)distance;
	builder->is_out_of_reach |= narrow != distance;
	memcpy(builder->detour->bytes + field, &narrow, sizeof(narrow));
}

static void emit_jump(struct builder *builder, uint64_t target)
{
	EMIT(builder, 0xe9, 0, 0, 0, 0);
	aim(builder, builder->detour->size - 4, target);
}

static void emit_exit(struct builder *builder, uint64_t target)
{
	mark(builder, target, 0, true);
	emit_jump(builder, target);
}

/* movl $word, offset(%rsp) */
static void emit_store(struct builder *builder, uint8_t offset, uint32_t word)
{
	EMIT(builder, 0xc7, 0x44, 0x24, offset);
	emit_word(builder, word);
}

static void emit_copy(struct builder *builder)
{
	const ZydisDecodedInstruction *instruction = &builder->decoded.instruction;
	unsigned start = builder->detour->size;
	emit(builder, builder->bytes, instruction->length);
	if (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		aim(builder, start + instruction->raw.disp.offset,
		    builder->next + (uint64_t)instruction->raw.disp.value);
}

static void emit_direct_call(struct builder *builder, uint64_t target)
{
	EMIT(builder, 0x68); /* push $low */
	emit_word(builder, (uint32_t)builder->next);
	mark(builder, builder->from, 8, false);
	emit_store(builder, 4, (uint32_t)(builder->next >> 32));
	emit_exit(builder, target);
}

/* A push reads its operand just as the call would, even one that is based on the stack pointer. */
static void emit_indirect_call(struct builder *builder)
{
	enum { CALL_TO_PUSH = (0x2 ^ 0x6) << 3 };
	emit_copy(builder);
	builder->detour->bytes[builder->decoded.instruction.raw.modrm.offset] ^= CALL_TO_PUSH;
	mark(builder, builder->from, 8, false);
	EMIT(builder, 0xff, 0x34, 0x24); /* push (%rsp) */
	mark(builder, builder->from, 16, false);
	emit_store(builder, 8, (uint32_t)builder->next);
	mark(builder, builder->from, 16, false);
	emit_store(builder, 12, (uint32_t)(builder->next >> 32));
	mark(builder, builder->from, 16, false);
	EMIT(builder, 0xc3); /* ret */
}

/* The short form of the same branch, over the jump that is for when it is not taken. */
static void emit_branch(struct builder *builder, uint64_t target)
{
	const ZydisDecodedInstruction *instruction = &builder->decoded.instruction;
	bool is_short = instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	if (instruction->address_width == 32)
		EMIT(builder, 0x67);
	EMIT(builder, is_short ? instruction->opcode : 0x70 | (instruction->opcode & 0xf), builder->runs_on ? 2 : 5);
	mark(builder, builder->next, 0, true);
	if (builder->runs_on)
		EMIT(builder, 0xeb, 5);
	else
		emit_jump(builder, builder->next);
	emit_exit(builder, target);
}

static void emit_plain(struct builder *builder)
{
	emit_copy(builder);
	if (builder->runs_on)
		return;
	emit_exit(builder, builder->next);
	if (!(builder->decoded.instruction.attributes &
	      (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)))
		return;
	builder->detour->trapping_copy = builder->detour->size;
	mark(builder, builder->from, 0, false);
	emit_copy(builder);
	mark(builder, builder->next, 0, true);
	EMIT(builder, X86_INT3);
	mark(builder, builder->next, 0, true);
}

bool x86_move(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, bool runs_on, struct detour *detour)
{
	struct builder builder = { .detour = detour, .bytes = bytes, .from = from, .to = to, .runs_on = runs_on };
	const ZydisDecodedInstruction *instruction = &builder.decoded.instruction;
	*detour = (struct detour){ 0 };
	if (!x86_decode_fully(bytes, size, &builder.decoded) || instruction->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
		return false;
	builder.next = from + instruction->length;
	uint64_t target = builder.next + instruction->raw.imm[0].value.u;
	bool is_direct = instruction->raw.imm[0].is_relative;
	mark(&builder, from, 0, false);
	if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL && is_direct)
		emit_direct_call(&builder, target);
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL)
		emit_indirect_call(&builder);
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP && is_direct)
		emit_jump(&builder, target);
	else if (is_direct)
		emit_branch(&builder, target);
	else
		emit_plain(&builder);
	return !builder.is_out_of_reach && detour->size < DETOUR_SIZE;
}

bool x86_make_detour(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour)
{
	return x86_move(bytes, size, from, to, false, detour);
}
