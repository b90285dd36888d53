#include "arch/x86/stub/trampoline.h"

#include "arch/x86/decode.h"
#include "arch/x86/detour.h"
#include "arch/x86/probing.h"

bool trampoline_can_take(const struct instruction *instruction)
{
	const ZydisInstructionAttributes repeats =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
	struct x86_decoded decoded;
	return !instruction->hazard && x86_can_displace(instruction) &&
	       x86_decode_fully(instruction->bytes, instruction->length, &decoded) &&
	       !(decoded.instruction.attributes & repeats) && decoded.instruction.mnemonic != ZYDIS_MNEMONIC_POPFQ &&
	       decoded.instruction.mnemonic != ZYDIS_MNEMONIC_WRGSBASE;
}

size_t trampoline_room(size_t instructions)
{
	enum { CALL_OF_BODY = 8 + 5 + 8 };
	return instructions * (CALL_OF_BODY + DETOUR_SIZE);
}

/* Its marks are those from `first` on. */
static void set_resume(struct assembler *code, size_t first)
{
	for (size_t i = first; i < code->marks.count; i++)
		code->marks.items[i].resume = (uint32_t)code->bytes.length;
}

static void call_body(struct assembler *code, const struct displaced *displaced, struct stub_mark mark)
{
	size_t first = code->marks.count;
	mark.progress = HIT_PENDING;
	code_mark(code, mark);
	mark.pushed = displaced->red_zone + sizeof(struct stub_frame) - sizeof(uint64_t);
	OP(code, LEA, reg(RSP), mem(8, RSP, -(int64_t)mark.pushed));
	code_mark(code, mark);
	GO(code, CALL, displaced->body);
	mark.progress = HIT_DONE;
	code_mark(code, mark);
	OP(code, LEA, reg(RSP), mem(8, RSP, mark.pushed));
	set_resume(code, first);
}

static bool compile_displaced(struct assembler *code, uint64_t start, const struct displaced *displaced, bool is_first,
                              bool is_last)
{
	struct stub_mark mark = { .pc = displaced->address, .place = displaced->place, .is_covered = !is_first };
	struct detour detour;
	if (displaced->body)
		call_body(code, displaced, mark);
	size_t at = code->bytes.length;
	if (!x86_move(displaced->bytes, displaced->length, displaced->address, start + at, !is_last, &detour))
		return false;
	mark.progress = displaced->body ? HIT_DONE : HIT_NONE;
	mark.resume = (uint32_t)at;
	mark.is_in_copy = true;
	for (const struct detour_point *point = detour.points; point < detour.points + detour.point_count; point++) {
		struct stub_mark here = point->is_done ? (struct stub_mark){ .pc = point->pc } : mark;
		here.offset = at + point->offset;
		here.pushed = point->pushed;
		if (point->is_done)
			here.resume = (uint32_t)here.offset;
		here.is_covered |= point->is_done && !is_last && point->pc == displaced->address + displaced->length;
		PUSH(code->arena, &code->marks, here);
	}
	buf_add(&code->bytes, detour.bytes, detour.size);
	return true;
}

bool trampoline_compile(struct assembler *code, uint64_t start, const struct displaced *instructions, size_t count)
{
	bool reaches = true;
	for (size_t i = 0; i < count && reaches; i++)
		reaches = compile_displaced(code, start, &instructions[i], i == 0, i + 1 == count);
	return reaches;
}

bool trampoline_make_jump(uint64_t from, uint64_t to, size_t size, uint8_t *bytes)
{
	enum { LONG_JUMP = 0xe9, SHORT_JUMP = 0xeb };
	int64_t distance = (int64_t)(to - from - size);
	bytes[0] = size == LONG_JUMP_SIZE ? LONG_JUMP : SHORT_JUMP;
	memcpy(bytes + 1, &distance, size - 1);
	return sign_extend((uint64_t)distance, 8 * ((unsigned)size - 1)) == distance;
}
