/*
 * AAPCS64. A value's class picks its registers:
 *
 *     struct { float x, y, z; }       FLOATS        s0, s1 and s2: one to four floats or vectors of one kind
 *     struct { double x; int n; }     WORDS         x0 and x1: anything else of up to 16 bytes
 *     struct { long a, b, c; }        BY_ADDRESS    x0 points to a copy; x8 says where such a result goes
 *
 * A value that finds too few registers goes on the stack whole, and so do all later ones of its class. UNKNOWN is for a
 * value that the debug info does not pin down, or on which gcc and clang disagree. It loses all later parameters too.
 */
#include "arch/aarch64/convention.h"

enum { ARGUMENT_REGISTERS = 8, MOST_FLOATS = 4, LARGEST_IN_WORDS = 16 };

enum class { CLASS_FLOATS, CLASS_WORDS, CLASS_BY_ADDRESS, CLASS_UNKNOWN };

/* The search for what a value is made of. */
struct floats {
	const struct type *element; /* the first */
	bool is_mixed, is_unknown;
	unsigned budget;
};

static bool is_float_or_vector(const struct type *type)
{
	return type->kind == TYPE_FLOAT || (type->is_vector && (type_size(type) == 8 || type_size(type) == 16));
}

static uint64_t count_floats(struct floats *floats, const struct type *type);

/* Padding, such as an empty member's byte, makes it no aggregate of floats. */
static uint64_t count_in_members(struct floats *floats, const struct type *record)
{
	const struct type_body *body = type_body(record);
	uint64_t count = 0;
	floats->is_unknown |= !body->is_defined || body->has_variants || record->is_padded;
	FOR_EACH(member, &body->members) {
		uint64_t own = count_floats(floats, member->type);
		count = record->kind == TYPE_UNION ? MAX(count, own) : count + own;
	}
	floats->is_mixed |= count && count * type_size(floats->element) != type_size(record);
	return count;
}

static uint64_t count_floats(struct floats *floats, const struct type *type)
{
	floats->is_unknown |= floats->budget == 0 || type->kind == TYPE_UNKNOWN;
	if (floats->is_unknown)
		return 0;
	floats->budget--;
	if (type_is_record(type))
		return count_in_members(floats, type);
	if (type->kind == TYPE_ARRAY && !type->is_vector) {
		uint64_t each = count_floats(floats, type->target);
		floats->is_mixed |= !type->has_count || type->count == 0;
		return each * MIN(type->count, MOST_FLOATS + 1);
	}
	if (!is_float_or_vector(type)) {
		floats->is_mixed = true;
		return 0;
	}
	floats->element = floats->element ? floats->element : type;
	floats->is_mixed |=
		type->is_vector != floats->element->is_vector || type_size(type) != type_size(floats->element);
	return 1;
}

struct passing {
	enum class class;
	unsigned count, size; /* of its registers, and of what each holds */
};

static struct passing classify(const struct type *type)
{
	enum { LARGEST_IN_FLOATS = MOST_FLOATS * 16 };
	uint64_t size = type_size(type);
	const struct type_body *body = type_body(type);
	if (type->kind == TYPE_UNKNOWN || (type->is_vector && size < 8) ||
	    (type_is_record(type) && (!body->is_defined || body->passing == PASSED_UNKNOWN)))
		return (struct passing){ .class = CLASS_UNKNOWN };
	if (size > LARGEST_IN_FLOATS || body->passing == PASSED_BY_ADDRESS)
		return (struct passing){ CLASS_BY_ADDRESS, 1, 8 };
	struct floats floats = { .budget = 1024 };
	uint64_t count = count_floats(&floats, type);
	if (floats.is_unknown)
		return (struct passing){ .class = CLASS_UNKNOWN };
	if (count && count <= MOST_FLOATS && !floats.is_mixed)
		return (struct passing){ CLASS_FLOATS, (unsigned)count, (unsigned)type_size(floats.element) };
	if (size > LARGEST_IN_WORDS)
		return (struct passing){ CLASS_BY_ADDRESS, 1, 8 };
	return (struct passing){ CLASS_WORDS, (unsigned)(size + 7) / 8, 8 };
}

/* Whether it may start at an even register, or a multiple of 16 on the stack. */
static bool is_doubly_aligned(const struct type *type)
{
	uint64_t alignment = type_alignment(type);
	FOR_EACH(member, &type_body(type)->members)
		alignment = MAX(alignment, type_alignment(member->type));
	return alignment >= 16;
}

static const struct location *unknown_place(struct arena *arena)
{
	return location_missing(arena, UNREACHABLE("the debug info does not say how it is passed"));
}

static const struct location *in_registers(struct arena *arena, struct passing passing, unsigned skipped)
{
	unsigned first = (passing.class == CLASS_FLOATS ? AARCH64_V0 : AARCH64_X0) + skipped;
	if (passing.count <= 1)
		return passing.count ? location_register(arena, first) : location_bytes(arena, "", 0);
	piece_list pieces = { 0 };
	for (unsigned i = 0; i < passing.count; i++)
		PUSH(arena, &pieces, { passing.size * 8, location_register(arena, first + i) });
	return location_pieces(arena, pieces);
}

struct taken {
	uint64_t words, floats, stack;
};

/* NULL if its place is not known. */
static const struct location *take_place(struct arena *arena, const struct type *type, struct passing passing,
                                         struct taken *taken)
{
	bool is_aligned = passing.class != CLASS_BY_ADDRESS && is_doubly_aligned(type);
	/* A struct's alignment counts only if it is a member's and nothing is packed. DWARF tells neither. */
	bool is_unsure = is_aligned && type_is_record(type);
	uint64_t *registers = passing.class == CLASS_FLOATS ? &taken->floats : &taken->words;
	bool needs_even = passing.class == CLASS_WORDS && *registers % 2;
	if (passing.class == CLASS_UNKNOWN || (needs_even && is_unsure))
		return NULL;
	uint64_t first = *registers + (needs_even && is_aligned);
	*registers = MIN(first + passing.count, ARGUMENT_REGISTERS);
	if (first + passing.count <= ARGUMENT_REGISTERS)
		return in_registers(arena, passing, (unsigned)first);
	if (is_unsure && taken->stack % 16)
		return NULL;
	uint64_t offset = rounded_up(taken->stack, is_aligned ? 16 : 8);
	taken->stack = offset + rounded_up((uint64_t)passing.count * passing.size, 8);
	return location_memory(arena, expr_with(arena, OP_ADD, expr_register(arena, AARCH64_SP), offset), SPACE_OWN);
}

void aarch64_place_parameters(struct arena *arena, const struct signature *signature, const struct location **locations)
{
	struct taken taken = { 0 };
	bool is_lost = false;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct type *type = signature->parameters.items[i];
		struct passing passing = classify(type);
		const struct location *place = is_lost ? NULL : take_place(arena, type, passing, &taken);
		is_lost = !place;
		locations[i] = is_lost                             ? unknown_place(arena)
		               : passing.class == CLASS_BY_ADDRESS ? location_follow(arena, place, SPACE_OWN)
		                                                   : place;
	}
}

const struct location *aarch64_place_result(struct arena *arena, const struct type *type)
{
	struct passing passing = classify(type);
	if (passing.class == CLASS_BY_ADDRESS) /* no register need have the address any more */
		return location_memory(arena, expr_entry(arena, expr_register(arena, AARCH64_X8)), SPACE_OWN);
	return passing.class == CLASS_UNKNOWN ? unknown_place(arena) : in_registers(arena, passing, 0);
}
