#include "arch/aarch64/decode/vectors.h"

static void read_vector(struct aarch64_decoded *decoded, enum register_field at)
{
	reads(decoded, vector(decoded, at, 0));
}

static unsigned float_size(const struct aarch64_decoded *decoded)
{
	static const uint8_t sizes[] = { 4, 8, 8, 2 }; /* the third is the upper half of a vector */
	return sizes[field(decoded, 23, 22)];
}

static void decode_conversion(struct aarch64_decoded *decoded)
{
	enum { FROM_SIGNED = 2, FROM_UNSIGNED, MOVE_OUT = 6, MOVE_IN, AS_JAVASCRIPT = 3 };
	unsigned code = field(decoded, 18, 16), mode = field(decoded, 20, 19);
	bool is_from_integer = code == FROM_SIGNED || code == FROM_UNSIGNED || code == MOVE_IN;
	decoded->from = reads(decoded, is_from_integer ? x_or_zero(decoded, RN) : vector(decoded, RN, 0));
	decoded->to = writes(decoded, is_from_integer ? vector(decoded, RD, 0) : x_or_zero(decoded, RD));
	decoded->is_wide = bit(decoded, 31);
	if (code < MOVE_OUT)
		return;
	if (mode == AS_JAVASCRIPT)
		writes(decoded, AARCH64_PSTATE);
	else if (code == MOVE_IN)
		copies(decoded, float_size(decoded), (struct aarch64_bytes){ .to = mode * 8, .keeps_rest = mode });
	else
		copies(decoded, float_size(decoded), (struct aarch64_bytes){ .from = mode * 8 });
}

static void decode_float(struct aarch64_decoded *decoded)
{
	enum { BY_LOWER_BITS, CONDITIONAL_COMPARE, TWO_SOURCES, SELECT };
	unsigned form = field(decoded, 11, 10);
	bool has_three = bit(decoded, 24);
	if (!has_three && (!bit(decoded, 21) || field(decoded, 15, 10) == 0)) {
		decode_conversion(decoded);
		return;
	}
	bool is_constant = !has_three && field(decoded, 12, 10) == 4;
	bool compares = !has_three && (form == CONDITIONAL_COMPARE || field(decoded, 13, 10) == 8);
	decoded->to = writes(decoded, compares ? AARCH64_PSTATE : vector(decoded, RD, 0));
	if (!is_constant)
		decoded->from = reads(decoded, vector(decoded, RN, 0));
	if (has_three || form != BY_LOWER_BITS || (compares && !bit(decoded, 3)))
		read_vector(decoded, RM);
	if (has_three)
		read_vector(decoded, RA);
	else if (form == CONDITIONAL_COMPARE || form == SELECT)
		reads(decoded, AARCH64_PSTATE);
	else if (field(decoded, 20, 10) == 0x10)
		copies(decoded, float_size(decoded), (struct aarch64_bytes){ 0 });
}

/* dup, ins, smov and umov. The lowest bit that is set in their field gives the size, and the others the lane. */
static bool decode_lane(struct aarch64_decoded *decoded)
{
	enum { DUPLICATE, DUPLICATE_GENERAL, INSERT_GENERAL = 3, MOVE_SIGNED = 5, MOVE_UNSIGNED = 7 };
	unsigned code = field(decoded, 14, 11), lane_and_size = field(decoded, 20, 16);
	unsigned size = lane_and_size & -lane_and_size, lane = (lane_and_size - size) / 2;
	bool is_between_lanes = bit(decoded, 29), is_scalar = bit(decoded, 28);
	bool is_from_general = !is_between_lanes && (code == DUPLICATE_GENERAL || code == INSERT_GENERAL);
	bool is_to_general = !is_between_lanes && (code == MOVE_SIGNED || code == MOVE_UNSIGNED);
	if (!size || size > 8)
		return false;
	decoded->from = reads(decoded, is_from_general ? x_or_zero(decoded, RN) : vector(decoded, RN, 0));
	decoded->to = writes(decoded, is_to_general ? x_or_zero(decoded, RD) : vector(decoded, RD, 0));
	decoded->is_signed = is_to_general && code == MOVE_SIGNED;
	decoded->is_wide = bit(decoded, 30);
	if (is_between_lanes)
		copies(decoded, size, (struct aarch64_bytes){ code / size * size, lane, true });
	else if (code == INSERT_GENERAL)
		copies(decoded, size, (struct aarch64_bytes){ 0, lane, true });
	else if (is_to_general || is_scalar)
		copies(decoded, size, (struct aarch64_bytes){ .from = lane });
	return true;
}

/* By a lane of halves, only the first sixteen vectors can be named. */
static unsigned vector_of_lane(const struct aarch64_decoded *decoded)
{
	enum { BYTES_OR_HALF_FLOATS, HALVES, WORDS };
	unsigned size = field(decoded, 23, 22), code = field(decoded, 15, 12);
	bool is_unsigned = bit(decoded, 29);
	bool is_long_multiply = code % 4 == 0 && (code >= 8) == is_unsigned && size == WORDS; /* fmlal */
	bool is_complex = is_unsigned && code < 8 && code % 2;                                /* fcmla */
	bool is_of_brain_floats = !is_unsigned && code == 15;                                 /* and dot products */
	bool is_narrow = is_of_brain_floats ? size == 3 : is_long_multiply || (size <= HALVES && !is_complex);
	return AARCH64_V0 + field(decoded, is_narrow ? 19 : 20, 16);
}

static void read_vector_sources(struct aarch64_decoded *decoded)
{
	bool is_table = field(decoded, 29, 21) == 0x70 && !bit(decoded, 15) && field(decoded, 11, 10) == 0;
	if (bit(decoded, 24) && bit(decoded, 10) && field(decoded, 22, 19) == 0)
		return; /* a constant */
	for (unsigned i = 0; i <= (is_table ? field(decoded, 14, 13) : 0); i++)
		reads(decoded, vector(decoded, RN, i));
	if (bit(decoded, 24) && !bit(decoded, 10))
		reads(decoded, vector_of_lane(decoded));
	else if (!bit(decoded, 24) && !(bit(decoded, 21) && field(decoded, 11, 10) == 2))
		read_vector(decoded, RM);
}

/* SHA-3, SHA-512, SM3 and SM4. */
static bool decode_hash(struct aarch64_decoded *decoded)
{
	writes(decoded, vector(decoded, RD, 0));
	read_vector(decoded, RN);
	if (field(decoded, 23, 21) != 6)
		read_vector(decoded, RM);
	if (!bit(decoded, 23) && !bit(decoded, 15))
		read_vector(decoded, RA);
	return field(decoded, 31, 24) == 0xce;
}

/* Armv9.5's luti2, luti4 and products by a lane of 8-bit floats, which name their sources otherwise. */
static bool is_lookup_or_byte_float(const struct aarch64_decoded *decoded)
{
	unsigned size = field(decoded, 23, 22);
	uint32_t by_lane = decoded->word & 0xbf00f400;
	return ((decoded->word & 0xbf208c00) == 0x0e000000 && size != 0) ||
	       ((by_lane == 0x0f000000 || by_lane == 0x2f008000) && size != 2);
}

/* Armv9.6's, whose integer is in a vector register too. */
static bool converts_between_vectors(const struct aarch64_decoded *decoded)
{
	unsigned code = field(decoded, 18, 16), mode = field(decoded, 20, 19);
	return (decoded->word & 0x7f20fc00) == 0x1e200000 && mode != 0 && code >= 2 && (code < 6 || mode == 2);
}

bool aarch64_decode_vector(struct aarch64_decoded *decoded)
{
	if (bit(decoded, 28) && !bit(decoded, 30)) {
		decode_float(decoded);
		return !bit(decoded, 29) && !converts_between_vectors(decoded);
	}
	if (is_lookup_or_byte_float(decoded))
		return false;
	if (bit(decoded, 31))
		return decode_hash(decoded);
	if (field(decoded, 24, 21) == 0 && !bit(decoded, 15) && bit(decoded, 10))
		return decode_lane(decoded);
	decoded->to = writes(decoded, vector(decoded, RD, 0));
	read_vector_sources(decoded);
	bool is_or = (decoded->word & 0xbfe0fc00) == 0x0ea01c00;
	if (is_or && vector(decoded, RN, 0) == vector(decoded, RM, 0)) {
		decoded->from = vector(decoded, RN, 0);
		copies(decoded, bit(decoded, 30) ? 16 : 8, (struct aarch64_bytes){ 0 });
	}
	return true;
}

/* cnt, inc, dec, rdvl, lasta and their kin. */
static bool gives_integer(const struct aarch64_decoded *decoded)
{
	static const uint32_t forms[][2] = {
		{ 0xff20e000, 0x0420e000 }, { 0xff20f000, 0x04205000 }, { 0xff2ee000, 0x0520a000 },
		{ 0xff38c000, 0x25208000 }, { 0xff38f800, 0x25288800 },
	};
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if ((decoded->word & forms[i][0]) == forms[i][1])
			return true;
	return false;
}

bool aarch64_decode_scalable(struct aarch64_decoded *decoded)
{
	struct instruction *instruction = &decoded->instruction;
	bool adds_length = (decoded->word & 0xffa0f000) == 0x04205000; /* addvl and addpl */
	instruction->reads = registers_range(AARCH64_V0, 32);
	instruction->writes = registers_union(instruction->reads, registers_of(AARCH64_PSTATE));
	reads(decoded, x_or_sp(decoded, RN));
	reads(decoded, adds_length ? x_or_sp(decoded, RM) : x_or_zero(decoded, RM));
	if (gives_integer(decoded))
		writes(decoded, reads(decoded, adds_length ? x_or_sp(decoded, RD) : x_or_zero(decoded, RD)));
	instruction->writes_memory = instruction->writes_in_bulk = field(decoded, 31, 29) == 7;
	instruction->reads_memory = bit(decoded, 31) && !instruction->writes_memory;
	return (decoded->word & 0xff20c000) != 0x25204000; /* psel and its neighbours are SME's */
}
