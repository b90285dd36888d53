/*
 * An instruction that runs elsewhere. No register is borrowed: within a function even x16 and x17 may be live.
 *
 *     the instruction               its detour
 *     one that emulate.h does       none
 *     ret, br, retaa, braa          itself
 *     blraa x1, x2                  ldr x30, 1f;  braa x1, x2;  1: .quad next
 *     any other                     itself;  b next
 *     the same, beyond 128 MiB      itself;  brk, at which the tracer sends the thread on
 *
 * A copy comes first in its detour. So where a thread has come to `bti c` or `paciasp` by an indirect branch, the copy
 * is its landing pad. Signing uses sp and not the pc, and so gives the same signature there.
 */
#include "arch/aarch64/live/detour.h"

#include "arch/aarch64/live/emulate.h"
#include "arch/aarch64/live/thread.h"

enum treatment { COPY, COPY_ALONE, COPY_AND_TRAP, SIGNED_CALL, REFUSE };

/* The first row that matches counts. */
static const struct {
	uint32_t mask, bits;
	enum treatment treatment;
} treatments[] = {
	{ 0xfefff800, 0xd63f0800, SIGNED_CALL },   /* blraa, blrab, blraaz, blrabz */
	{ 0xfefff000, 0xd61f0000, COPY_ALONE },    /* br and its authenticating forms */
	{ 0xfffffc1f, 0xd65f0000, COPY_ALONE },    /* ret */
	{ 0xfffffbff, 0xd65f0bff, COPY_ALONE },    /* retaa, retab */
	{ 0xff000000, 0xd5000000, COPY },          /* hints, barriers and system registers */
	{ 0x1c000000, 0x14000000, REFUSE },        /* svc, brk, and any branch that is newer than this table */
	{ 0x3b000000, 0x18000000, REFUSE },        /* literal loads */
	{ 0x3b200c00, 0x19000400, REFUSE },        /* cpy and set, after which the kernel may move the pc back */
	{ 0xffff8000, 0xdac18000, REFUSE },        /* signing with the pc */
	{ 0xffc0001f, 0xf380001f, REFUSE },        /* authenticating with it */
	{ 0xfffffc00, 0x0420bc00, COPY_AND_TRAP }, /* movprfx, which a brk may follow but not a branch */
	{ 0xff3ee000, 0x04102000, COPY_AND_TRAP }, /* the same with a predicate */
	{ 0, 0, COPY },
};

static enum treatment treatment_of(uint32_t word)
{
	size_t row = 0;
	while ((word & treatments[row].mask) != treatments[row].bits)
		row++;
	return treatments[row].treatment;
}

static void emit(struct detour *detour, uint32_t word)
{
	memcpy(detour->bytes + detour->size, &word, sizeof(word));
	detour->size += sizeof(word);
}

static void mark(struct detour *detour, uint64_t pc, bool is_done)
{
	detour->points[detour->point_count++] =
		(struct detour_point){ .offset = detour->size, .pc = pc, .is_done = is_done };
}

static void emit_way_back(struct detour *detour, uint64_t to, uint64_t next, bool may_branch)
{
	enum { B = 0x14000000, OFFSET_BITS = 26 };
	int64_t words = (int64_t)(next - (to + detour->size)) / AARCH64_INSTRUCTION_SIZE;
	mark(detour, next, true);
	if (may_branch && sign_extend((uint64_t)words, OFFSET_BITS) == words) {
		emit(detour, B | (uint32_t)low_bits((uint64_t)words, OFFSET_BITS));
	} else {
		detour->trap_back = detour->size;
		emit(detour, BRK(0));
	}
}

/*
 * Only the thread itself can authenticate the target. It does so with a jump, which may land on `bti c` as long as it
 * comes from a page that BTI does not guard. Going back to the call from half way is harmless: it sets x30 anyway.
 */
static bool emit_signed_call(struct detour *detour, uint32_t word, uint64_t from)
{
	enum { LDR_LITERAL = 0x58000000, LINKS = 1 << 21 };
	uint64_t next = from + AARCH64_INSTRUCTION_SIZE;
	if (registers_have(aarch64_decode_word((const uint8_t *)&word, from).instruction.reads, AARCH64_LR))
		return false;
	emit(detour, LDR_LITERAL | 2 << 5 | AARCH64_LR);
	mark(detour, from, false);
	emit(detour, word & ~(uint32_t)LINKS);
	emit(detour, (uint32_t)next);
	emit(detour, (uint32_t)(next >> 32));
	detour->needs_own_memory = true;
	return true;
}

bool aarch64_make_detour(const uint8_t *bytes, size_t size, uint64_t from, uint64_t to, struct detour *detour)
{
	*detour = (struct detour){ 0 };
	if (size < AARCH64_INSTRUCTION_SIZE)
		return false;
	if (aarch64_emulate(bytes, &(struct thread_registers){ 0 }))
		return true;
	uint32_t word = (uint32_t)read_number(bytes, AARCH64_INSTRUCTION_SIZE);
	enum treatment treatment = treatment_of(word);
	if (treatment == REFUSE)
		return false;
	mark(detour, from, false);
	if (treatment == SIGNED_CALL)
		return emit_signed_call(detour, word, from);
	emit(detour, word);
	if (treatment != COPY_ALONE)
		emit_way_back(detour, to, from + AARCH64_INSTRUCTION_SIZE, treatment == COPY);
	return true;
}
