/*
 * Each eight bytes of a value get a class, and the class picks the register:
 *
 *     struct { double x; int n; char c; }     VECTOR, INTEGER     %xmm0 and %rdi
 *     struct { float x; int n; }              INTEGER             %rdi: of two classes in a word, the stronger wins
 *     struct { long a, b, c; }                MEMORY              the stack
 *
 * UNKNOWN is not the psABI's. It is for a value that the debug info does not pin down, or on which gcc and clang
 * disagree, and it loses the places of all later parameters too.
 */
#include "arch/x86/convention.h"

/* From the weakest to the strongest. Only `stronger` relies on that order. */
enum class {
	CLASS_NONE,
	CLASS_VECTOR_REST,
	CLASS_VECTOR,
	CLASS_X87_REST,
	CLASS_X87,
	CLASS_INTEGER,
	CLASS_MEMORY,
	CLASS_UNKNOWN
};

struct classes {
	enum class word[2];
	bool has_hole[2];
	unsigned budget;
};

static bool is_x87(enum class class)
{
	return class == CLASS_X87 || class == CLASS_X87_REST;
}

static bool takes_no_register(enum class class)
{
	return class == CLASS_MEMORY || class == CLASS_UNKNOWN;
}

static enum class stronger(enum class left, enum class right) { return MAX(left, right); }

/* The stronger class wins, but an x87 number that shares a word with another float goes to memory. */
static void merge(struct classes *classes, uint64_t bit_offset, uint64_t bits, enum class class)
{
	for (uint64_t word = bit_offset / 64; word < 2 && word * 64 < bit_offset + bits; word++) {
		enum class *old = &classes->word[word];
		bool mixes_x87 = *old != CLASS_NONE && *old != class && is_x87(stronger(*old, class));
		*old = mixes_x87 ? CLASS_MEMORY : stronger(*old, class);
	}
}

/*
 * A gap that alignment does not explain may be an unnamed bitfield, which gcc takes for an integer and clang does not.
 * Seen with gcc 12 and clang 14: odd_results.c.
 */
static void mark_hole(struct classes *classes, uint64_t used_bits, uint64_t alignment, uint64_t next_bit, uint64_t base)
{
	uint64_t expected = (used_bits + alignment * 8 - 1) / (alignment * 8) * (alignment * 8);
	for (uint64_t word = (base + expected) / 64; expected < next_bit && word < 2 && word * 64 < base + next_bit;
	     word++)
		classes->has_hole[word] = true;
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t bit_offset);

static void classify_members(struct classes *classes, const struct type *record, uint64_t bit_offset)
{
	uint64_t used_bits = 0;
	FOR_EACH(member, &type_body(record)->members) {
		if (member->bit_size)
			merge(classes, bit_offset + member->bit_offset, member->bit_size, CLASS_INTEGER);
		else
			classify_at(classes, member->type, bit_offset + member->bit_offset);
		if (classes->word[0] == CLASS_UNKNOWN)
			return;
		mark_hole(classes, used_bits, type_alignment(member->type), member->bit_offset, bit_offset);
		uint64_t bits = member->bit_size ? member->bit_size : type_size(member->type) * 8;
		used_bits = MAX(used_bits, member->bit_offset + bits);
	}
	if (used_bits)
		mark_hole(classes, used_bits, type_alignment(record), type_size(record) * 8, bit_offset);
}

/*
 * The psABI leaves these out. gcc and clang agree only on a small one of several integers.
 * Seen with gcc 12 and clang 14: odd_results.c.
 */
static bool is_odd_vector(const struct type *type)
{
	return type->is_vector && (type_size(type) < 8 || type->count == 1);
}

static void merge_vector(struct classes *classes, uint64_t bit_offset, uint64_t size)
{
	merge(classes, bit_offset, MIN(size * 8, 64), CLASS_VECTOR);
	if (size == 16)
		merge(classes, bit_offset + 64, 64, CLASS_VECTOR_REST);
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t bit_offset)
{
	uint64_t size = type_size(type);
	if (classes->budget == 0 || type->kind == TYPE_UNKNOWN ||
	    (type_is_record(type) && (!type_body(type)->is_defined || type_body(type)->has_variants))) {
		classes->word[0] = CLASS_UNKNOWN;
		return;
	}
	classes->budget--;
	if (type_is_record(type)) {
		classify_members(classes, type, bit_offset);
	} else if (type->kind == TYPE_ARRAY && !type->is_vector) {
		for (uint64_t i = 0; i < MIN(type->count, 16); i++)
			classify_at(classes, type->target, bit_offset + i * type_size(type->target) * 8);
	} else if (size && bit_offset / 8 % size) {
		classes->word[0] = stronger(classes->word[0], CLASS_MEMORY);
	} else if (type->kind == TYPE_FLOAT && type->float_format == FLOAT_X87) {
		merge(classes, bit_offset, 64, CLASS_X87);
		merge(classes, bit_offset + 64, 64, CLASS_X87_REST);
	} else if (is_odd_vector(type)) {
		bool is_agreed = type->count > 1 && type->target->kind == TYPE_INTEGER;
		merge(classes, bit_offset, size * 8, is_agreed ? CLASS_INTEGER : CLASS_UNKNOWN);
	} else if (type->kind == TYPE_FLOAT || type->is_vector) {
		merge_vector(classes, bit_offset, size);
	} else {
		merge(classes, bit_offset, size * 8, CLASS_INTEGER);
	}
}

/* Large vectors go by the compiler's flags, and a complex long double comes back in two x87 registers. */
static bool is_vector_or_complex(const struct type *type)
{
	for (unsigned depth = 0; depth < 8 && type_is_record(type) && type_body(type)->members.count == 1; depth++)
		type = type_body(type)->members.items[0].type;
	return type->is_vector || type->is_complex;
}

static struct classes classify(const struct type *type)
{
	struct classes classes = { .budget = 1024 };
	const struct type_body *body = type_body(type);
	if (type_is_record(type) && (!body->is_defined || body->passing == PASSED_UNKNOWN))
		classes.word[0] = CLASS_UNKNOWN;
	else if (type_size(type) > 16 || body->passing == PASSED_BY_ADDRESS)
		classes.word[0] = is_vector_or_complex(type) ? CLASS_UNKNOWN : CLASS_MEMORY;
	else
		classify_at(&classes, type, 0);
	bool is_torn = (classes.word[0] == CLASS_X87) != (classes.word[1] == CLASS_X87_REST);
	if (is_torn || takes_no_register(classes.word[1]))
		classes.word[0] = stronger(stronger(classes.word[0], classes.word[1]), CLASS_MEMORY);
	for (size_t i = 0; i < COUNT_OF(classes.word) && !takes_no_register(classes.word[0]); i++)
		if (classes.has_hole[i] && classes.word[i] != CLASS_INTEGER)
			classes.word[0] = CLASS_UNKNOWN;
	if (classes.word[1] == CLASS_VECTOR_REST && classes.word[0] != CLASS_VECTOR)
		classes.word[1] = CLASS_VECTOR;
	return classes;
}

struct free_registers {
	const unsigned *integer, *integer_end;
	unsigned vector, vector_end;
};

/* NULL, with nothing taken, if too few are left. */
static const struct location *take_registers(struct arena *arena, struct classes classes, struct free_registers *free)
{
	struct free_registers left = *free;
	piece_list pieces = { 0 };
	for (size_t i = 0; i < COUNT_OF(classes.word); i++) {
		if (classes.word[i] == CLASS_NONE)
			PUSH(arena, &pieces, { 64, location_missing(arena, &reason_optimized_out) });
		else if (classes.word[i] == CLASS_VECTOR_REST && pieces.count)
			pieces.items[0].bits = 128;
		else if (classes.word[i] == CLASS_INTEGER && left.integer < left.integer_end)
			PUSH(arena, &pieces, { 64, location_register(arena, *left.integer++) });
		else if (classes.word[i] == CLASS_VECTOR && left.vector < left.vector_end)
			PUSH(arena, &pieces, { 64, location_register(arena, left.vector++) });
		else
			return NULL;
	}
	*free = left;
	bool is_one_register = classes.word[1] == CLASS_NONE || classes.word[1] == CLASS_VECTOR_REST;
	return is_one_register ? pieces.items[0].location : location_pieces(arena, pieces);
}

static const struct location *unknown_place(struct arena *arena)
{
	return location_missing(arena, UNREACHABLE("the debug info does not say how it is passed"));
}

static const struct location *take_stack(struct arena *arena, const struct type *type, uint64_t *used)
{
	uint64_t offset = rounded_up(*used, MAX(type_alignment(type), 8));
	*used = offset + type_size(type);
	return location_memory(arena, expr_with(arena, OP_ADD, expr_register(arena, X86_SP), 8 + offset), SPACE_OWN);
}

void x86_place_parameters(struct arena *arena, const struct signature *signature, const struct location **locations)
{
	static const unsigned integers[] = { X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9 };
	struct free_registers free = { integers, integers + COUNT_OF(integers), X86_XMM0, X86_XMM0 + 8 };
	enum class result = signature->result->kind == TYPE_VOID ? CLASS_NONE : classify(signature->result).word[0];
	free.integer += result == CLASS_MEMORY;
	bool lost = result == CLASS_UNKNOWN;
	uint64_t stack = 0;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct type *type = signature->parameters.items[i];
		bool by_address = type_is_record(type) && type_body(type)->passing == PASSED_BY_ADDRESS;
		if (by_address)
			type = type_pointer(arena, type);
		struct classes classes = classify(type);
		lost |= classes.word[0] == CLASS_UNKNOWN;
		locations[i] = lost ? unknown_place(arena) : take_registers(arena, classes, &free);
		if (!locations[i]) {
			/*
			 * An __int128 that misses the last register goes on the stack for gcc 12; clang 14 splits it.
			 * Seen in test_an_int128_that_misses_the_last_register_is_not_guessed.
			 */
			lost = type->kind == TYPE_INTEGER && type->size == 16;
			locations[i] = lost ? unknown_place(arena) : take_stack(arena, type, &stack);
		}
		if (by_address)
			locations[i] = location_follow(arena, locations[i], SPACE_OWN);
	}
}

const struct location *x86_place_result(struct arena *arena, const struct type *type)
{
	static const unsigned integers[] = { X86_AX, X86_DX };
	struct free_registers free = { integers, integers + COUNT_OF(integers), X86_XMM0, X86_XMM0 + 2 };
	struct classes classes = classify(type);
	if (classes.word[0] == CLASS_MEMORY)
		return location_memory(arena, expr_register(arena, X86_AX), SPACE_OWN);
	if (classes.word[0] == CLASS_X87)
		return location_register(arena, X86_ST0);
	const struct location *location = take_registers(arena, classes, &free);
	return location ? location : unknown_place(arena);
}
