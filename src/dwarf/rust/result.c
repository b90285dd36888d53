/*
 * Rust has no stable convention, and the debug info says neither whether a function is extern "C" nor whether a type is
 * #[repr(C)]. By the result's size and shape (shape.c), these are the places that it can have:
 *
 *     Bytes      A scalar or a pair           Other shapes           Any shape, if extern "C"
 *     up to 8    a register for each scalar   all in %rax            %rax, or %xmm0 for floats
 *     up to 16   a register for each scalar   the caller's memory    a register for each word
 *     more       the caller's memory          the caller's memory    the caller's memory
 *
 * Where that leaves a choice, the code decides: whether %rdx is filled for the caller, or whether %rdi brings an
 * address that is no parameter. If it does not, the result is marked. Seen with rustc 1.85 and 1.95: rust_results.rs.
 *
 * On arm64 the results' registers are x0, x1 and v0. The address comes in x8, or in x0 if LLVM has moved it there.
 */
#include "dwarf/rust/result.h"

#include "dwarf/code/returned.h"
#include "dwarf/names/rust_names.h"
#include "dwarf/optimised.h"
#include "dwarf/rust/shape.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/parameter.h"
#include "image/symbols.h"

enum evidence { UNPROVEN, PROVEN, DISPROVEN };

static const struct location *unknown_place(struct arena *arena)
{
	return location_missing(arena, UNREACHABLE("the debug info does not say how it is returned"));
}

static bool starts_known(const struct location *location)
{
	return location->pieces.count ? starts_known(location->pieces.items[0].location)
	                              : location->kind != LOCATION_MISSING;
}

/* Whether the register of the first argument brings something that is no parameter. */
static enum evidence has_hidden_argument(struct arena *arena, struct routine *routine, unsigned first)
{
	if (!routine_may_read_at_entry(routine, first) || parameter_comes_in(arena, routine, first))
		return DISPROVEN;
	variable_list parameters = instance_parameters(arena, &routine->self);
	FOR_EACH(parameter, &parameters)
		if (!starts_known(parameter_at_entry(arena, routine, parameter).location) &&
		    type_size(die_type(debug_info_of(routine->image), &parameter->die)))
			return UNPROVEN;
	return PROVEN;
}

static enum evidence address_in_own_register(struct arena *arena, struct routine *routine)
{
	const struct result_registers *registers = &routine->image->arch->results;
	if (registers->address_is_argument)
		return has_hidden_argument(arena, routine, registers->address);
	if (!routine_may_read_at_entry(routine, registers->address))
		return DISPROVEN;
	if (routine_stores_through(routine, registers->address))
		return PROVEN;
	/* Unoptimised code keeps the address in its frame, and has black_box in a function of its own. */
	return !routine_is_optimised(routine) && routine_has_caller_filling(arena, routine, registers->address)
	               ? PROVEN
	               : UNPROVEN;
}

/* Whether the caller passes an address for the result, and in which register it would. */
struct result_address {
	enum evidence evidence;
	register_set holder; /* empty if it may be either of two */
};

static struct result_address find_result_address(struct arena *arena, struct routine *routine)
{
	const struct result_registers *registers = &routine->image->arch->results;
	unsigned first = registers->integers[0]; /* on arm64, the first argument's too */
	enum evidence moved = routine_may_move_result_address(arena, routine)
	                              ? has_hidden_argument(arena, routine, first)
	                              : DISPROVEN;
	if (moved == DISPROVEN)
		return (struct result_address){ address_in_own_register(arena, routine),
			                        registers_of(registers->address) };
	/* A #[track_caller]'s location is a hidden argument too, but is never written to. */
	if (moved == PROVEN && routine_stores_through(routine, first))
		return (struct result_address){ PROVEN, registers_of(first) };
	return (struct result_address){ UNPROVEN, NO_REGISTERS };
}

/* Where the address is given back, LLVM leaves that out if it sees every caller. Then only the entry has it. */
static const struct location *in_callers_memory(struct arena *arena, struct routine *routine, register_set holder)
{
	const struct result_registers *registers = &routine->image->arch->results;
	if (registers->address_is_argument && routine_has_unseen_callers(routine))
		return location_memory(arena, expr_register(arena, registers->integers[0]), SPACE_OWN);
	if (registers_are_empty(holder))
		return unknown_place(arena);
	return location_memory(arena, expr_entry(arena, expr_register(arena, registers_first(holder))), SPACE_OWN);
}

static const struct location *in_registers(struct arena *arena, const struct arch *arch, struct rust_shape shape,
                                           uint64_t size)
{
	const struct location *padding = location_missing(arena, &reason_optimized_out);
	piece_list pieces = { 0 };
	size_t integers = 0, floats = 0;
	uint64_t end = 0;
	for (size_t i = 0; i < (shape.kind == RUST_PAIR ? 2 : 1); i++) {
		const struct rust_scalar *scalar = &shape.scalars[i];
		unsigned number =
			scalar->is_float ? arch->results.floats[floats++] : arch->results.integers[integers++];
		if (scalar->offset > end)
			PUSH(arena, &pieces, { (scalar->offset - end) * 8, padding });
		PUSH(arena, &pieces,
		     { scalar->size * 8,
		       scalar->is_bit ? location_value(arena, expr_with(arena, OP_AND, expr_register(arena, number), 1))
		                      : location_register(arena, number) });
		end = scalar->offset + scalar->size;
	}
	if (size > end)
		PUSH(arena, &pieces, { (size - end) * 8, padding });
	return pieces.count == 1 ? pieces.items[0].location : location_pieces(arena, pieces);
}

/* As integers, a word to a register. */
static const struct location *in_words(struct arena *arena, const struct arch *arch, uint64_t size)
{
	struct rust_shape words = { size > 8 ? RUST_PAIR : RUST_SCALAR,
		                    { { .size = 8 }, { .offset = 8, .size = 8 } },
		                    false };
	return in_registers(arena, arch, words, size);
}

/* The last register of a small result that is not all in the first for integers. */
static unsigned telling_register(const struct arch *arch, struct rust_shape shape)
{
	const struct rust_scalar *first = &shape.scalars[0], *second = &shape.scalars[1];
	if (shape.kind == RUST_PAIR && first->is_float == second->is_float)
		return first->is_float ? arch->results.floats[1] : arch->results.integers[1];
	return arch->results.floats[0];
}

/* Unoptimised code packs a pair into one register by storing it, and loading the whole. */
static bool is_never_packed(struct routine *routine, struct rust_shape shape, uint64_t size)
{
	const struct result_registers *registers = &routine->image->arch->results;
	return shape.kind == RUST_PAIR && !routine_is_optimised(routine) &&
	       !routine_may_return_load(routine, registers->integers[0], size) &&
	       !routine_may_return_load(routine, registers->floats[0], size);
}

/* C has no such type, though rustc only warns if a function for C returns one. */
static bool has_native_result(const struct routine *routine, const struct type *type)
{
	return rust_type_is_native(type) && routine->symbol && is_rust_symbol(routine->symbol->name);
}

static const struct location *place_small(struct arena *arena, struct routine *routine, const struct type *type,
                                          struct rust_shape shape)
{
	const struct arch *arch = routine->image->arch;
	bool is_sure = !shape.is_doubtful &&
	               (has_native_result(routine, type) || (!type_is_record(type) && type->kind != TYPE_ARRAY));
	if (shape.kind == RUST_MEMORY) {
		bool is_contradicted = routine_returns_in(arena, routine, arch->results.integers[1]);
		return (is_sure || !rust_type_has_float(type)) && !is_contradicted
		               ? in_words(arena, arch, type_size(type))
		               : unknown_place(arena);
	}
	bool is_one_integer = shape.kind == RUST_SCALAR && !shape.scalars[0].is_float;
	if ((is_sure && shape.kind != RUST_PAIR) || is_one_integer ||
	    is_never_packed(routine, shape, type_size(type)) ||
	    routine_returns_in(arena, routine, telling_register(arch, shape)))
		return in_registers(arena, arch, shape, type_size(type));
	return unknown_place(arena);
}

/* C's convention may put a float that is paired with another type into a general register. */
static const struct location *place_pair(struct arena *arena, struct routine *routine, const struct type *type,
                                         struct rust_shape shape)
{
	const struct arch *arch = routine->image->arch;
	const struct location *native = in_registers(arena, arch, shape, type_size(type));
	register_set by_c = location_registers(arch->place_result(arena, type));
	bool is_sure = has_native_result(routine, type) || registers_are_empty(by_c) ||
	               registers_equal(by_c, location_registers(native));
	return is_sure || routine_returns_in(arena, routine, telling_register(arch, shape)) ? native
	                                                                                    : unknown_place(arena);
}

static const struct location *place_two_words(struct arena *arena, struct routine *routine, const struct type *type,
                                              struct rust_shape shape)
{
	const struct arch *arch = routine->image->arch;
	bool is_sure = !shape.is_doubtful && (shape.kind != RUST_MEMORY || has_native_result(routine, type));
	struct result_address address = find_result_address(arena, routine);
	enum evidence by_address = is_sure && shape.kind != RUST_MEMORY ? DISPROVEN : address.evidence;
	if (by_address == UNPROVEN && !is_sure && routine_returns_in(arena, routine, arch->results.integers[1]))
		by_address = DISPROVEN;
	if (by_address == PROVEN || (by_address == UNPROVEN && is_sure))
		return in_callers_memory(arena, routine, address.holder);
	if (by_address == UNPROVEN || (is_sure && shape.kind == RUST_MEMORY))
		return unknown_place(arena);
	if (shape.kind == RUST_PAIR)
		return place_pair(arena, routine, type, shape);
	return rust_type_has_float(type) ? unknown_place(arena) : in_words(arena, arch, type_size(type));
}

const struct location *rust_place_result(struct arena *arena, struct routine *routine, const struct type *type)
{
	enum { LARGEST_PAIR = 32 };
	struct rust_shape shape = rust_shape_of(type);
	uint64_t size = type_size(type);
	if (shape.kind == RUST_EMPTY)
		return location_bytes(arena, "", 0);
	if (size <= 8)
		return place_small(arena, routine, type, shape);
	if (size <= 16)
		return place_two_words(arena, routine, type, shape);
	/* Older releases return a pair with an i128 in up to four registers, and C may return four floats so. */
	bool may_be_in_registers = (size <= LARGEST_PAIR && shape.kind == RUST_PAIR) ||
	                           (!has_native_result(routine, type) &&
	                            routine->image->arch->place_result(arena, type)->kind == LOCATION_PIECES);
	struct result_address address = find_result_address(arena, routine);
	if (may_be_in_registers && address.evidence != PROVEN)
		return unknown_place(arena);
	return in_callers_memory(arena, routine, address.holder);
}
