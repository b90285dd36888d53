#include "arch/aarch64/decode/integers.h"

static unsigned width_of(const struct aarch64_decoded *decoded)
{
	return decoded->is_wide ? 64 : 32;
}

/* One that sets the flags has the zero register where the others have the stack pointer. */
static void write_result(struct aarch64_decoded *decoded, bool sets_flags)
{
	decoded->to = writes(decoded, sets_flags ? x_or_zero(decoded, RD) : x_or_sp(decoded, RD));
	if (sets_flags)
		writes(decoded, AARCH64_PSTATE);
}

static void decode_address(struct aarch64_decoded *decoded)
{
	uint64_t distance = (uint64_t)signed_field(decoded, 23, 5) << 2 | field(decoded, 30, 29);
	uint64_t here = decoded->instruction.address;
	bool is_page = bit(decoded, 31);
	decoded->operation = AARCH64_ADDRESS;
	decoded->to = writes(decoded, x_or_zero(decoded, RD));
	decoded->constant = is_page ? ((here >> 12) + distance) << 12 : here + distance;
	decoded->instruction.refers_to = is_page ? 0 : decoded->constant;
	decoded->instruction.takes_page = is_page;
	decoded->is_wide = true;
}

static void decode_add_constant(struct aarch64_decoded *decoded)
{
	struct instruction *instruction = &decoded->instruction;
	uint64_t constant = (uint64_t)field(decoded, 21, 10) << (bit(decoded, 22) ? 12 : 0);
	bool subtracts = bit(decoded, 30), sets_flags = bit(decoded, 29);
	decoded->from = reads(decoded, x_or_sp(decoded, RN));
	write_result(decoded, sets_flags);
	decoded->operation = sets_flags && subtracts ? AARCH64_COMPARE : AARCH64_ADD;
	decoded->constant = subtracts && !sets_flags ? -constant : constant;
	instruction->only_copies = !constant && !sets_flags;
	/* It takes an address, unless it makes a frame or takes one down. */
	bool makes_frame = decoded->to == AARCH64_SP || (decoded->to == AARCH64_FP && decoded->from == AARCH64_SP);
	if (decoded->is_wide && !sets_flags && !makes_frame) {
		instruction->memory_base = (uint8_t)decoded->from;
		instruction->memory_offset = (int32_t)decoded->constant;
		instruction->memory_size = 1;
	}
}

/* A run of ones, rotated within an element that is repeated. 0, which no such mask is, if the fields are reserved. */
static uint64_t bit_pattern(const struct aarch64_decoded *decoded)
{
	unsigned size_code = (unsigned)bit(decoded, 22) << 6 | (~field(decoded, 15, 10) & 0x3f);
	if (size_code < 2)
		return 0;
	unsigned size = 1U << (31 - __builtin_clz(size_code));
	unsigned ones = field(decoded, 15, 10) % size + 1, rotation = field(decoded, 21, 16) % size;
	if (ones == size || size > width_of(decoded))
		return 0;
	uint64_t run = low_bits(UINT64_MAX, ones);
	uint64_t pattern = rotation ? low_bits(run >> rotation | run << (size - rotation), size) : run;
	for (; size < width_of(decoded); size *= 2)
		pattern |= pattern << size;
	return pattern;
}

static bool decode_logic_constant(struct aarch64_decoded *decoded)
{
	enum { AND, OR, EXCLUSIVE_OR, AND_AND_TEST };
	unsigned code = field(decoded, 30, 29);
	uint64_t mask = decoded->constant = bit_pattern(decoded);
	decoded->from = reads(decoded, x_or_zero(decoded, RN));
	write_result(decoded, code == AND_AND_TEST);
	if (code == OR && decoded->from == AARCH64_ZERO)
		decoded->operation = AARCH64_SET;
	else if (code == AND && (mask == UINT8_MAX || mask == UINT16_MAX || mask == UINT32_MAX))
		copies(decoded, (unsigned)__builtin_popcountll(mask) / 8, (struct aarch64_bytes){ 0 });
	else if (code == AND || code == AND_AND_TEST)
		decoded->operation = AARCH64_AND;
	return mask != 0;
}

static bool decode_move_constant(struct aarch64_decoded *decoded)
{
	enum { INVERTED, RESERVED, PLAIN, KEEPING };
	unsigned code = field(decoded, 30, 29), shift = field(decoded, 22, 21) * 16;
	uint64_t constant = (uint64_t)field(decoded, 20, 5) << shift;
	decoded->to = writes(decoded, x_or_zero(decoded, RD));
	decoded->operation = code == KEEPING ? AARCH64_SET_PART : AARCH64_SET;
	decoded->constant = code == INVERTED ? low_bits(~constant, width_of(decoded)) : constant;
	decoded->bytes.to = shift / 8;
	if (code == KEEPING)
		reads(decoded, decoded->to);
	return code != RESERVED && shift < width_of(decoded);
}

/* Shifts by a constant and extensions are forms of this too. Where it moves whole bytes, it is a copy. */
static bool decode_bitfield(struct aarch64_decoded *decoded)
{
	enum { SIGNED, INSERTING, UNSIGNED, RESERVED };
	unsigned code = field(decoded, 30, 29), rotation = field(decoded, 21, 16), last = field(decoded, 15, 10);
	if (code == RESERVED || bit(decoded, 22) != decoded->is_wide || MAX(rotation, last) >= width_of(decoded))
		return false;
	decoded->from = reads(decoded, x_or_zero(decoded, RN));
	decoded->to = writes(decoded, x_or_zero(decoded, RD));
	decoded->is_signed = code == SIGNED;
	if (code == INSERTING)
		reads(decoded, decoded->to);
	bool extracts = last >= rotation;
	unsigned bits = extracts ? last - rotation + 1 : last + 1, to = extracts ? 0 : width_of(decoded) - rotation;
	if (rotation % 8 == 0 && bits % 8 == 0)
		copies(decoded, bits / 8,
		       (struct aarch64_bytes){ extracts ? rotation / 8 : 0, to / 8, code == INSERTING });
	decoded->instruction.only_copies &= extracts;
	decoded->instruction.only_widens &= extracts;
	return true;
}

bool aarch64_decode_with_constant(struct aarch64_decoded *decoded)
{
	decoded->is_wide = bit(decoded, 31);
	switch (field(decoded, 25, 23)) {
	case 0:
	case 1:
		decode_address(decoded);
		return true;
	case 2:
		decode_add_constant(decoded);
		return true;
	case 3: /* addg and subg; smax and its kin */
		reads(decoded, bit(decoded, 22) ? x_or_zero(decoded, RN) : x_or_sp(decoded, RN));
		writes(decoded, bit(decoded, 22) ? x_or_zero(decoded, RD) : x_or_sp(decoded, RD));
		return true;
	case 4:
		return decode_logic_constant(decoded);
	case 5:
		return decode_move_constant(decoded);
	case 6:
		return decode_bitfield(decoded);
	default: /* extr */
		reads(decoded, x_or_zero(decoded, RN));
		reads(decoded, x_or_zero(decoded, RM));
		writes(decoded, x_or_zero(decoded, RD));
		return field(decoded, 30, 29) == 0;
	}
}

/* Returns whether the shift is to the left, and so can be told by an index. */
static bool decode_shifted_operands(struct aarch64_decoded *decoded, bool sets_flags)
{
	decoded->from = reads(decoded, x_or_zero(decoded, RN));
	decoded->index =
		(struct aarch64_index){ reads(decoded, x_or_zero(decoded, RM)), 64, field(decoded, 15, 10), false };
	decoded->to = writes(decoded, x_or_zero(decoded, RD));
	if (sets_flags)
		writes(decoded, AARCH64_PSTATE);
	return field(decoded, 23, 22) == 0;
}

static void decode_logic(struct aarch64_decoded *decoded)
{
	enum { AND, OR, EXCLUSIVE_OR, AND_AND_TEST };
	unsigned code = field(decoded, 30, 29);
	if (!decode_shifted_operands(decoded, code == AND_AND_TEST) || bit(decoded, 21))
		return;
	if (code == AND) {
		decoded->operation = AARCH64_AND_INDEX;
	} else if (code == OR && decoded->from == AARCH64_ZERO && !decoded->index.shift) {
		decoded->from = decoded->index.number;
		copies(decoded, width_of(decoded) / 8, (struct aarch64_bytes){ 0 });
	}
}

static void decode_add(struct aarch64_decoded *decoded)
{
	bool sets_flags = bit(decoded, 29), is_extended = bit(decoded, 21);
	if (is_extended) {
		decoded->from = reads(decoded, x_or_sp(decoded, RN));
		decoded->index = extended_index(decoded, field(decoded, 12, 10));
		write_result(decoded, sets_flags);
	}
	if (is_extended || decode_shifted_operands(decoded, sets_flags))
		decoded->operation = bit(decoded, 30) ? AARCH64_SUB_INDEX : AARCH64_ADD_INDEX;
}

static bool decode_one_source(struct aarch64_decoded *decoded)
{
	enum { PLAIN, OF_POINTERS, FIRST_WITHOUT_MODIFIER = 8 };
	decoded->to = writes(decoded, x_or_zero(decoded, RD));
	if (field(decoded, 20, 16) == PLAIN) {
		reads(decoded, x_or_zero(decoded, RN));
		return true;
	}
	decoded->operation = AARCH64_SIGN;
	reads(decoded, decoded->to);
	if (field(decoded, 15, 10) < FIRST_WITHOUT_MODIFIER)
		reads(decoded, x_or_sp(decoded, RN));
	return field(decoded, 20, 16) == OF_POINTERS && !bit(decoded, 15);
}

static void decode_two_sources(struct aarch64_decoded *decoded)
{
	enum { SUBP = 0, IRG = 4, GMI = 5, PACGA = 12 };
	unsigned code = field(decoded, 15, 10);
	reads(decoded, code == SUBP || code == IRG || code == GMI ? x_or_sp(decoded, RN) : x_or_zero(decoded, RN));
	reads(decoded, code == SUBP || code == PACGA ? x_or_sp(decoded, RM) : x_or_zero(decoded, RM));
	writes(decoded, code == IRG ? x_or_sp(decoded, RD) : x_or_zero(decoded, RD));
	if (bit(decoded, 29))
		writes(decoded, AARCH64_PSTATE);
}

static void decode_with_flags(struct aarch64_decoded *decoded, bool has_second, bool has_result)
{
	reads(decoded, AARCH64_PSTATE);
	reads(decoded, x_or_zero(decoded, RN));
	if (has_second)
		reads(decoded, x_or_zero(decoded, RM));
	if (has_result)
		writes(decoded, x_or_zero(decoded, RD));
	if (bit(decoded, 29))
		writes(decoded, AARCH64_PSTATE);
}

bool aarch64_decode_with_registers(struct aarch64_decoded *decoded)
{
	enum { WITH_CARRY = 0, CONDITIONAL_COMPARE = 2, SELECT = 4, BY_SOURCES = 6, HIGH_HALF = 2 };
	unsigned code = field(decoded, 24, 21);
	decoded->is_wide = bit(decoded, 31);
	if (!bit(decoded, 28)) {
		(bit(decoded, 24) ? decode_add : decode_logic)(decoded);
	} else if (bit(decoded, 24)) { /* madd and its kin */
		reads(decoded, x_or_zero(decoded, RN));
		reads(decoded, x_or_zero(decoded, RM));
		reads(decoded, field(decoded, 22, 21) == HIGH_HALF ? AARCH64_ZERO : x_or_zero(decoded, RA));
		writes(decoded, x_or_zero(decoded, RD));
	} else if (code == BY_SOURCES && bit(decoded, 30)) {
		return decode_one_source(decoded);
	} else if (code == BY_SOURCES) {
		decode_two_sources(decoded);
	} else if (code == CONDITIONAL_COMPARE) {
		decode_with_flags(decoded, !bit(decoded, 11), false);
	} else if (code == SELECT || (code == WITH_CARRY && field(decoded, 15, 10) == 0)) {
		decode_with_flags(decoded, true, true);
	} else {
		return false;
	}
	return true;
}
