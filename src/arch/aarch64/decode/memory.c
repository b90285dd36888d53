#include "arch/aarch64/decode/memory.h"

enum indexing { AT_OFFSET, PRE_INDEXED, POST_INDEXED };
enum direction { READS = 1, WRITES = 2 };

/* `size` is that of the whole access. */
static void access_memory(struct aarch64_decoded *decoded, enum direction direction, unsigned size, int64_t offset,
                          enum indexing indexing)
{
	struct instruction *instruction = &decoded->instruction;
	decoded->from = reads(decoded, x_or_sp(decoded, RN));
	decoded->constant = indexing == POST_INDEXED ? 0 : (uint64_t)offset;
	if (indexing != AT_OFFSET) {
		decoded->base_advance = offset;
		writes(decoded, decoded->from);
	}
	instruction->reads_memory = direction & READS;
	instruction->writes_memory = direction & WRITES;
	if (decoded->index.number != AARCH64_ZERO)
		return;
	instruction->memory_base = (uint8_t)decoded->from;
	instruction->memory_offset = (int32_t)decoded->constant;
	instruction->memory_size = (uint8_t)size;
}

static unsigned data_register(const struct aarch64_decoded *decoded, enum register_field at)
{
	return bit(decoded, 26) ? vector(decoded, at, 0) : x_or_zero(decoded, at);
}

/* A plain load or store of `count` registers, of decoded->size bytes each. */
static void transfer(struct aarch64_decoded *decoded, bool loads, unsigned count, int64_t offset,
                     enum indexing indexing)
{
	struct instruction *instruction = &decoded->instruction;
	decoded->operation = loads ? AARCH64_LOAD : AARCH64_STORE;
	for (unsigned i = 0; i < count; i++)
		decoded->data[i] = (loads ? writes : reads)(decoded, data_register(decoded, i ? RA : RD));
	access_memory(decoded, loads ? READS : WRITES, decoded->size * count, offset, indexing);
	instruction->is_pair = count == 2;
	instruction->only_copies = count == 1 && indexing == AT_OFFSET && decoded->data[0] != AARCH64_ZERO;
	instruction->writes_in_bulk = !loads && (count == 2 || decoded->size == 16);
}

static bool decode_literal(struct aarch64_decoded *decoded)
{
	enum { SIGNED_WORD = 2, PREFETCH = 3 };
	struct instruction *instruction = &decoded->instruction;
	unsigned code = field(decoded, 31, 30);
	/* The kernel steps the load of a float from a copy, where it reads something else. */
	instruction->hazard = "a load of a literal cannot be run from a copy";
	if (code == PREFETCH)
		return !bit(decoded, 26);
	decoded->operation = AARCH64_LOAD_LITERAL;
	decoded->size = code == SIGNED_WORD && !bit(decoded, 26) ? 4 : 4U << code;
	decoded->constant = instruction->address + (uint64_t)signed_field(decoded, 23, 5) * 4;
	decoded->data[0] = writes(decoded, data_register(decoded, RD));
	instruction->refers_to = decoded->constant;
	instruction->reads_memory = true;
	return true;
}

static bool decode_pair(struct aarch64_decoded *decoded)
{
	static const enum indexing indexings[] = { AT_OFFSET, POST_INDEXED, AT_OFFSET, PRE_INDEXED };
	unsigned code = field(decoded, 31, 30);
	bool loads = bit(decoded, 22), is_vector = bit(decoded, 26);
	bool is_with_tag = code == 1 && !loads && !is_vector; /* stgp */
	decoded->is_signed = code == 1 && loads && !is_vector;
	decoded->size = is_vector ? 4U << code : code == 2 || is_with_tag ? 8 : 4;
	decoded->is_wide = code != 0;
	transfer(decoded, loads, 2, signed_field(decoded, 21, 15) * (is_with_tag ? 16 : decoded->size),
	         indexings[field(decoded, 24, 23)]);
	return code != 3;
}

/* Sets the size, and gives whether a single register is loaded. */
static bool describe_single(struct aarch64_decoded *decoded)
{
	unsigned scale = field(decoded, 31, 30), code = field(decoded, 23, 22);
	bool is_vector = bit(decoded, 26);
	decoded->size = 1U << (scale + (is_vector && code >= 2 ? 4 : 0));
	decoded->is_signed = !is_vector && code >= 2;
	decoded->is_wide = scale == 3 || code == 2;
	return is_vector ? code % 2 : code != 0;
}

static bool is_prefetch(const struct aarch64_decoded *decoded)
{
	return decoded->size == 8 && decoded->is_signed;
}

static bool decode_atomic(struct aarch64_decoded *decoded)
{
	enum { SWAP = 8, LOAD_ACQUIRING = 12 };
	unsigned code = field(decoded, 15, 12);
	decoded->size = 1U << field(decoded, 31, 30);
	decoded->is_wide = decoded->size == 8;
	if (code == LOAD_ACQUIRING) {
		transfer(decoded, true, 1, 0, AT_OFFSET);
	} else {
		reads(decoded, x_or_zero(decoded, RM));
		writes(decoded, x_or_zero(decoded, RD));
		access_memory(decoded, READS | WRITES, decoded->size, 0, AT_OFFSET);
	}
	return !bit(decoded, 26) && (code <= SWAP || code == LOAD_ACQUIRING);
}

/* ldraa. Its base has a signature, so where it reads is not told. */
static bool decode_authenticating_load(struct aarch64_decoded *decoded)
{
	reads(decoded, x_or_sp(decoded, RN));
	writes(decoded, x_or_zero(decoded, RD));
	if (bit(decoded, 11))
		writes(decoded, x_or_sp(decoded, RN));
	decoded->instruction.reads_memory = true;
	return !bit(decoded, 26) && field(decoded, 31, 30) == 3;
}

static bool decode_single(struct aarch64_decoded *decoded)
{
	static const enum indexing indexings[] = { AT_OFFSET, POST_INDEXED, AT_OFFSET, PRE_INDEXED };
	bool is_scaled = bit(decoded, 24), has_index = !is_scaled && bit(decoded, 21);
	if (has_index && bit(decoded, 10))
		return decode_authenticating_load(decoded);
	if (has_index && !bit(decoded, 11))
		return decode_atomic(decoded);
	bool loads = describe_single(decoded);
	if (has_index)
		decoded->index = extended_index(decoded, bit(decoded, 12) ? (unsigned)__builtin_ctz(decoded->size) : 0);
	if (is_prefetch(decoded))
		reads(decoded, x_or_sp(decoded, RN));
	else if (is_scaled || has_index)
		transfer(decoded, loads, 1, is_scaled ? field(decoded, 21, 10) * decoded->size : 0, AT_OFFSET);
	else
		transfer(decoded, loads, 1, signed_field(decoded, 20, 12), indexings[field(decoded, 11, 10)]);
	return decoded->size <= 16;
}

static void decode_compare_and_swap(struct aarch64_decoded *decoded, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		unsigned expected = field(decoded, RM + 4, RM) + i, wanted = field(decoded, RD + 4, RD) + i;
		writes(decoded, reads(decoded, expected < 31 ? expected : AARCH64_ZERO));
		reads(decoded, wanted < 31 ? wanted : AARCH64_ZERO);
	}
	access_memory(decoded, READS | WRITES, decoded->size * count, 0, AT_OFFSET);
}

static void decode_ordered(struct aarch64_decoded *decoded)
{
	bool is_exclusive = !bit(decoded, 23), loads = bit(decoded, 22), is_double = bit(decoded, 21);
	decoded->size = is_exclusive && is_double ? 4U << bit(decoded, 30) : 1U << field(decoded, 31, 30);
	decoded->is_wide = decoded->size == 8;
	if (is_double && !(is_exclusive && bit(decoded, 31))) {
		decode_compare_and_swap(decoded, is_exclusive ? 2 : 1);
		return;
	}
	transfer(decoded, loads, is_double ? 2 : 1, 0, AT_OFFSET);
	if (!is_exclusive)
		return;
	decoded->operation = loads ? AARCH64_LOAD_EXCLUSIVE : AARCH64_STORE_EXCLUSIVE;
	decoded->instruction.only_copies = false;
	if (!loads)
		writes(decoded, x_or_zero(decoded, RM));
}

/* How many vectors ld1 to ld4 take, and how many bytes of each; 0 if it is reserved. */
static unsigned structure_shape(const struct aarch64_decoded *decoded, unsigned *size)
{
	static const uint8_t counts[16] = { [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2 };
	enum { BYTE, HALF, WORD_OR_DOUBLE, REPLICATED };
	if (!bit(decoded, 24)) {
		*size = bit(decoded, 30) ? 16 : 8;
		return counts[field(decoded, 15, 12)];
	}
	unsigned lane = field(decoded, 15, 14);
	*size = 1U << (lane == REPLICATED ? field(decoded, 11, 10)
	                                  : lane + (lane == WORD_OR_DOUBLE && bit(decoded, 10)));
	return (bit(decoded, 13) << 1 | bit(decoded, 21)) + 1U;
}

static bool decode_structures(struct aarch64_decoded *decoded)
{
	unsigned size, count = structure_shape(decoded, &size);
	bool loads = bit(decoded, 22);
	for (unsigned i = 0; i < count; i++)
		(loads ? writes : reads)(decoded, vector(decoded, RD, i));
	access_memory(decoded, loads ? READS : WRITES, size * count, 0, bit(decoded, 23) ? POST_INDEXED : AT_OFFSET);
	if (bit(decoded, 23))
		reads(decoded, x_or_zero(decoded, RM));
	decoded->instruction.writes_in_bulk = !loads;
	return count != 0;
}

/* stg and its kin write tags, and with a z, zeros too. */
static void decode_tags(struct aarch64_decoded *decoded)
{
	enum { OF_MANY, POST, OFFSET, PRE };
	static const enum indexing indexings[] = { [POST] = POST_INDEXED, [PRE] = PRE_INDEXED };
	unsigned form = field(decoded, 11, 10);
	bool loads = form == OF_MANY && bit(decoded, 22);
	reads(decoded, form == OF_MANY ? x_or_zero(decoded, RD) : x_or_sp(decoded, RD));
	if (loads)
		writes(decoded, x_or_zero(decoded, RD));
	access_memory(decoded, loads ? READS : WRITES, form == OF_MANY ? 0 : 16U << bit(decoded, 23),
	              signed_field(decoded, 20, 12) * 16, indexings[form]);
	decoded->instruction.writes_in_bulk = !loads;
}

/* A copy or a fill takes three instructions, and the kernel may send the thread back to the first. */
static void decode_bulk(struct aarch64_decoded *decoded)
{
	bool fills = field(decoded, 23, 22) == 3;
	writes(decoded, reads(decoded, x_or_zero(decoded, RD)));
	writes(decoded, reads(decoded, x_or_zero(decoded, RN)));
	reads(decoded, x_or_zero(decoded, RM));
	if (!fills)
		writes(decoded, x_or_zero(decoded, RM));
	writes(decoded, reads(decoded, AARCH64_PSTATE));
	decoded->instruction.reads_memory = !fills;
	decoded->instruction.writes_memory = decoded->instruction.writes_in_bulk = true;
	decoded->instruction.hazard = "the parts of a memory copy instruction must run together";
}

static bool decode_extensions(struct aarch64_decoded *decoded)
{
	if (field(decoded, 31, 24) == 0xd9 && bit(decoded, 21)) {
		decode_tags(decoded);
	} else if (!bit(decoded, 21) && field(decoded, 11, 10) == 1) {
		decode_bulk(decoded);
	} else if (!bit(decoded, 21) && !bit(decoded, 26) && field(decoded, 11, 10) == 0) { /* ldapur and stlur */
		bool loads = describe_single(decoded);
		transfer(decoded, loads, 1, signed_field(decoded, 20, 12), AT_OFFSET);
	} else {
		return false;
	}
	return true;
}

bool aarch64_decode_access(struct aarch64_decoded *decoded)
{
	switch (field(decoded, 29, 28)) {
	case 0:
		if (bit(decoded, 26))
			return !bit(decoded, 31) && decode_structures(decoded);
		decode_ordered(decoded);
		return !bit(decoded, 24);
	case 1:
		return bit(decoded, 24) ? decode_extensions(decoded) : decode_literal(decoded);
	case 2:
		return decode_pair(decoded);
	default:
		return decode_single(decoded);
	}
}
