#include "arch/aarch64/live/emulate.h"

#include "arch/aarch64/live/thread.h"

enum kind { OTHER, B, BL, B_COND, CBZ, TBZ, ADR, ADRP, BLR };

static const struct encoding {
	uint32_t mask, bits;
	enum kind kind;
	uint8_t offset_at, offset_bits; /* of a direct branch, in words */
} encodings[] = {
	{ 0xfc000000, 0x14000000, B, 0, 26 },
	{ 0xfc000000, 0x94000000, BL, 0, 26 },
	{ 0xff000000, 0x54000000, B_COND, 5, 19 },
	{ 0x7e000000, 0x34000000, CBZ, 5, 19 },
	{ 0x7e000000, 0x36000000, TBZ, 5, 14 },
	{ 0x9f000000, 0x10000000, ADR, 0, 0 },
	{ 0x9f000000, 0x90000000, ADRP, 0, 0 },
	{ 0xfffffc1f, 0xd63f0000, BLR, 0, 0 },
	{ 0, 0, OTHER, 0, 0 },
};

static const struct encoding *encoding_of(uint32_t word)
{
	const struct encoding *encoding = encodings;
	while ((word & encoding->mask) != encoding->bits)
		encoding++;
	return encoding;
}

bool aarch64_direct_target(uint32_t word, uint64_t address, uint64_t *target)
{
	const struct encoding *encoding = encoding_of(word);
	if (!encoding->offset_bits)
		return false;
	*target = address + (uint64_t)sign_extend(word >> encoding->offset_at, encoding->offset_bits) * WORD_SIZE;
	return true;
}

static uint64_t value_of(const struct thread_registers *general, unsigned number)
{
	return number == ZERO_REGISTER ? 0 : general->words[number];
}

/* An odd condition is the opposite of the even one before it, but for the last. */
static bool condition_holds(unsigned condition, uint64_t pstate)
{
	enum { NEVER_MEANS_ALWAYS = 15 };
	bool n = pstate >> 31 & 1, z = pstate >> 30 & 1, c = pstate >> 29 & 1, v = pstate >> 28 & 1;
	const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z, true };
	return condition == NEVER_MEANS_ALWAYS || even[condition / 2] != condition % 2;
}

static bool is_taken(uint32_t word, enum kind kind, const struct thread_registers *general)
{
	uint64_t tested = value_of(general, bits_at(word, 0, 5));
	bool is_wide = bits_at(word, 31, 1), wants_nonzero = bits_at(word, 24, 1);
	switch (kind) {
	case B_COND:
		return condition_holds(bits_at(word, 0, 4), general->words[AARCH64_PSTATE]);
	case CBZ:
		return (low_bits(tested, is_wide ? 64 : 32) != 0) == wants_nonzero;
	case TBZ:
		return (tested >> (32 * is_wide + bits_at(word, 19, 5)) & 1) == wants_nonzero;
	default:
		return true;
	}
}

static uint64_t address_taken(uint32_t word, enum kind kind, uint64_t pc)
{
	enum { ADRP_UNIT = 4096 }; /* whatever the size of a page */
	uint64_t offset = (uint64_t)sign_extend(bits_at(word, 5, 19) << 2 | bits_at(word, 29, 2), 21);
	return kind == ADR ? pc + offset : (pc / ADRP_UNIT + offset) * ADRP_UNIT;
}

bool aarch64_emulate(const uint8_t *bytes, struct thread_registers *general)
{
	enum { TAG_AT = 56 };
	uint32_t word = (uint32_t)read_number(bytes, WORD_SIZE);
	enum kind kind = encoding_of(word)->kind;
	uint64_t pc = general->words[AARCH64_PC], next = pc + WORD_SIZE, target;
	if (kind == OTHER)
		return false;
	if (aarch64_direct_target(word, pc, &target))
		next = is_taken(word, kind, general) ? target : next;
	else if (kind == BLR) /* a branch drops the tag of its target */
		next = (uint64_t)sign_extend(value_of(general, bits_at(word, 5, 5)), TAG_AT);
	else if (bits_at(word, 0, 5) != ZERO_REGISTER)
		general->words[bits_at(word, 0, 5)] = address_taken(word, kind, pc);
	if (kind == BL || kind == BLR)
		general->words[AARCH64_LR] = pc + WORD_SIZE;
	move_pc(general, next);
	return true;
}
