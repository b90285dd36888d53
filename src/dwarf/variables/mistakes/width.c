/*
 * An untyped DWARF expression computes in 64 bits, and the compiler may have meant 8, 16 or 32. For `int half = n >>
 * 1`, with n = -6 in %edi:
 *
 *     As written                              %rdi is 0xfffffffa, so the low 32 bits of the result are 0x7ffffffd
 *     With the operand extended from 32 bits  -3
 *
 * Which was meant cannot be told. So the expression is rewritten once for each known reading, and the value is given
 * only at hits where they all agree: the result is `readings differ ? missing : as written`, which is evaluated at each
 * hit. Additions, multiplications and left shifts need none of this, since their low bits are the same in any width.
 */
#include "dwarf/variables/mistakes/width.h"

#include "dwarf/code/code.h"
#include "dwarf/die.h"
#include "dwarf/locations/locate.h"
#include "dwarf/points/declarations.h"
#include "dwarf/types/types.h"

static bool is_operation(const struct expr *expr, enum operation operation)
{
	return expr->kind == EXPR_OPERATION && expr->operation == operation;
}

static bool is_with(const struct expr *expr, enum operation operation, uint64_t constant)
{
	return expr_is_with_constant(expr, operation) && expr->right->number == constant;
}

/*
 * In DWARF 4, LLVM extends the sign of an n-bit x as x | (x >> (n - 1)) * -1 << n, without cutting x to size.
 * Seen with clang 14: seed 117, clang-O3.
 */
static const struct expr *as_llvm_means(struct rewriter *rewriter, const struct expr *expr)
{
	struct arena *arena = rewriter->arena;
	for (unsigned bits = 8; bits <= 32; bits *= 2) {
		if (is_operation(expr, OP_OR) && is_with(expr->right, OP_SHIFT_LEFT, bits) &&
		    is_with(expr->right->left, OP_MULTIPLY, UINT64_MAX) &&
		    is_with(expr->right->left->left, OP_SHIFT_RIGHT, bits - 1) &&
		    expr_equal(expr->right->left->left->left, expr->left))
			return expr_extend(arena, expr_rewrite(rewriter, expr->left), bits, true);
	}
	return NULL;
}

/*
 * LLVM cuts an operand to size with a mask even where its sign matters. Its only remainder is the signed one.
 * Seen with clang 14: seeds 123 and 181, clang-O2.
 */
static const struct expr *as_signed_in_mask(struct rewriter *rewriter, const struct expr *expr)
{
	for (unsigned bits = 8; bits <= 32; bits *= 2)
		if ((is_operation(expr, OP_SHIFT_RIGHT_SIGNED) || is_operation(expr, OP_DIVIDE) ||
		     is_operation(expr, OP_REMAINDER_UNSIGNED)) &&
		    is_with(expr->left, OP_AND, low_bits(UINT64_MAX, bits)))
			return expr_binary(rewriter->arena,
			                   is_operation(expr, OP_REMAINDER_UNSIGNED) ? OP_REMAINDER : expr->operation,
			                   expr_extend(rewriter->arena, expr_rewrite(rewriter, expr->left), bits, true),
			                   expr_rewrite(rewriter, expr->right));
	return NULL;
}

/* A signed shift or division of an int. Seen with gcc 12: seed 22, gcc-O1. With clang 14: seed 123, clang-O2. */
static const struct expr *as_32_bit(struct rewriter *rewriter, const struct expr *expr)
{
	if (expr->kind != EXPR_OPERATION || (expr->operation != OP_SHIFT_RIGHT_SIGNED && expr->operation != OP_DIVIDE))
		return NULL;
	const struct expr *left = expr->left;
	if (expr_is_with_constant(left, OP_SHIFT_LEFT) && left->right->number >= 32)
		return NULL; /* the idiom that extends a sign */
	left = expr_extend(rewriter->arena, expr_rewrite(rewriter, left), 32, true);
	return expr_binary(rewriter->arena, expr->operation, left, expr_rewrite(rewriter, expr->right));
}

static bool is_truth(const struct expr *expr)
{
	if (is_operation(expr, OP_AND) || is_operation(expr, OP_OR) || is_operation(expr, OP_XOR))
		return is_truth(expr->left) && (is_truth(expr->right) || expr->right->kind == EXPR_CONSTANT);
	return is_operation(expr, OP_EQUAL) || is_operation(expr, OP_LESS) || is_operation(expr, OP_LESS_UNSIGNED);
}

/*
 * gcc 12 and 14 negate a truth value with DW_OP_not, as if it had one bit.
 * Seen with gcc 12: stale_locations.c, gate.
 */
static const struct expr *as_one_bit(struct rewriter *rewriter, const struct expr *expr)
{
	if (!is_with(expr, OP_XOR, UINT64_MAX) || !is_truth(expr->left))
		return NULL;
	return expr_with(rewriter->arena, OP_XOR, expr_rewrite(rewriter, expr->left), 1);
}

/* `shift` as it is in a word of `bits`, if it is one to the right that follows one to the left; else NULL. */
static const struct expr *shifted_within(struct arena *arena, const struct expr *shift, unsigned bits)
{
	bool is_signed = expr_is_with_constant(shift, OP_SHIFT_RIGHT_SIGNED);
	if ((!is_signed && !expr_is_with_constant(shift, OP_SHIFT_RIGHT)) ||
	    !expr_is_with_constant(shift->left, OP_SHIFT_LEFT) || shift->right->number >= bits ||
	    shift->left->right->number >= bits)
		return NULL;
	return expr_binary(arena, shift->operation, expr_extend(arena, shift->left, bits, is_signed), shift->right);
}

/*
 * gcc takes a bitfield out of a byte by shifting it left and right, as if the upper bits fell off.
 * Seen with gcc 12: shifted_bitfield.c.
 */
static const struct expr *as_bitfield(struct rewriter *rewriter, const struct expr *expr)
{
	for (unsigned bits = 8; bits <= 16; bits *= 2) {
		bool is_cut =
			is_with(expr, OP_AND, low_bits(UINT64_MAX, bits)) || is_with(expr, OP_SHIFT_LEFT, 64 - bits);
		const struct expr *field = is_cut ? shifted_within(rewriter->arena, expr->left, bits) : NULL;
		if (field)
			return expr_binary(rewriter->arena, expr->operation, field, expr->right);
	}
	return NULL;
}

struct cutter {
	struct rewriter rewriter;
	unsigned bits;
	bool is_unsigned; /* the result; gcc writes a narrow division as a signed one either way */
};

/*
 * gcc writes no operation for cutting a result to size, so an operand that was computed may have bits to spare.
 * Seen with gcc 12: computed.c, wrap_around; seed 306, gcc-O2.
 */
static const struct expr *with_operand_cut(struct rewriter *rewriter, const struct expr *expr)
{
	const struct cutter *cutter = CONTAINER_OF(rewriter, struct cutter, rewriter);
	const struct expr *left = expr->left;
	if (expr->kind != EXPR_OPERATION || left->kind != EXPR_OPERATION)
		return NULL;
	bool may_carry =
		is_operation(left, OP_ADD) || is_operation(left, OP_SUBTRACT) || is_operation(left, OP_MULTIPLY);
	if (expr->operation != OP_REMAINDER_UNSIGNED && !(expr->operation == OP_DIVIDE && cutter->is_unsigned) &&
	    !(expr->operation == OP_SHIFT_RIGHT && may_carry))
		return NULL;
	left = expr_extend(rewriter->arena, expr_rewrite(rewriter, left), cutter->bits, false);
	return expr_binary(rewriter->arena, expr->operation, left, expr_rewrite(rewriter, expr->right));
}

/* The narrowest width from which the result of a division or a shift is extended; else 64. */
static unsigned narrowest_result(const struct expr *expr)
{
	if (!expr)
		return 64;
	unsigned left = narrowest_result(expr->left), right = narrowest_result(expr->right),
		 narrowest = MIN(left, right);
	for (unsigned bits = 8; bits < narrowest; bits *= 2)
		if ((is_with(expr, OP_AND, low_bits(UINT64_MAX, bits)) || is_with(expr, OP_SHIFT_LEFT, 64 - bits)) &&
		    (is_operation(expr->left, OP_REMAINDER_UNSIGNED) || is_operation(expr->left, OP_DIVIDE) ||
		     is_operation(expr->left, OP_SHIFT_RIGHT)))
			return bits;
	return narrowest;
}

/* Other operations carry only upwards, so the low bits of their result are right in any width. */
static bool brings_upper_bits_down(const struct expr *expr)
{
	static const enum operation operations[] = { OP_DIVIDE,       OP_DIVIDE_UNSIGNED,
		                                     OP_REMAINDER,    OP_REMAINDER_UNSIGNED,
		                                     OP_SHIFT_RIGHT,  OP_SHIFT_RIGHT_SIGNED,
		                                     OP_EQUAL,        OP_LESS,
		                                     OP_LESS_UNSIGNED };
	if (!expr)
		return false;
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (is_operation(expr, operations[i]))
			return true;
	return brings_upper_bits_down(expr->left) || brings_upper_bits_down(expr->right) ||
	       brings_upper_bits_down(expr->otherwise);
}

struct narrower {
	struct rewriter rewriter;
	const struct type *held[MAX_REGISTERS]; /* the type of a char or short that each register holds */
};

static const struct expr *as_held(struct rewriter *rewriter, const struct expr *expr)
{
	if (expr->kind == EXPR_ENTRY || expr->kind == EXPR_LOAD)
		return expr;
	bool is_register = expr->kind == EXPR_REGISTER && expr->number < MAX_REGISTERS;
	const struct type *type =
		is_register ? CONTAINER_OF(rewriter, struct narrower, rewriter)->held[expr->number] : NULL;
	return type ? expr_extend(rewriter->arena, expr, (unsigned)type->size * 8, type->is_signed) : NULL;
}

static const die_list *narrow_variables(const struct instance *instance)
{
	struct image *image = instance->routine->image;
	bool is_new;
	die_list *narrow = map_enter(&image->arena, &instance->routine->narrow_variables, KEY(instance->die.addr),
	                             sizeof(*narrow), &is_new);
	if (!is_new)
		return narrow;
	AUTO_ARENA struct arena scratch = { 0 };
	variable_list variables = instance_parameters(&scratch, instance);
	FOR_EACH(local, &instance_locals(instance)->all)
		PUSH(&scratch, &variables, local->variable);
	FOR_EACH(variable, &variables) {
		const struct type *type = die_type(debug_info_of(image), &variable->die);
		if (type->kind == TYPE_INTEGER && type->size <= 2)
			PUSH(&image->arena, narrow, variable->die);
	}
	return narrow;
}

/*
 * gcc computes with a char or a short as if the rest of its register were its extension.
 * Seen with gcc 12: seed 172, gcc-Os.
 */
static const struct expr *in_width_of_operands(struct arena *arena, const struct point *point, const struct expr *expr)
{
	struct routine *routine = point->instance->routine;
	struct narrower narrower = { .rewriter = { arena, as_held } };
	const die_list *variables = narrow_variables(point->instance);
	FOR_EACH(variable, variables) {
		const struct location *home =
			locate_stated(arena, routine->image, routine, variable, point->address, point->view).location;
		if (home->kind == LOCATION_REGISTER && home->number < MAX_REGISTERS)
			narrower.held[home->number] = die_type(debug_info_of(routine->image), variable);
	}
	return expr_rewrite(&narrower.rewriter, expr);
}

struct slot_narrower {
	struct rewriter rewriter;
	const struct code *code;
};

/*
 * clang 19 loads a whole word for an operand that it spilled, though the slot is narrower.
 * No test shows it with gcc 12 or clang 14.
 */
static const struct expr *as_spilled(struct rewriter *rewriter, const struct expr *expr)
{
	if (expr->kind != EXPR_LOAD || expr->left->kind != EXPR_REGISTER)
		return NULL;
	unsigned widest = 0;
	FOR_EACH(at, &CONTAINER_OF(rewriter, struct slot_narrower, rewriter)->code->instructions)
		if (at->writes_memory && at->memory_base == expr->left->number)
			widest = MAX(widest, instruction_access_at(at, (int64_t)expr->number));
	return widest && widest < expr->size ? expr_extend(rewriter->arena, expr, widest * 8, false) : NULL;
}

static const struct expr *if_same(struct arena *arena, const struct type *type, const struct expr *result,
                                  const struct expr *wide, const struct expr *narrow)
{
	if (expr_equal(narrow, wide))
		return result;
	const struct expr *differs =
		expr_extend(arena, expr_binary(arena, OP_XOR, narrow, wide), (unsigned)type->size * 8, false);
	const struct expr *doubt =
		expr_missing(arena, OPTIMIZED_OUT("the debug info does not say in what width it is computed"));
	return expr_choice(arena, differs, doubt, result);
}

static const struct expr *rewritten(struct arena *arena,
                                    const struct expr *(*replace)(struct rewriter *, const struct expr *),
                                    const struct expr *expr)
{
	return expr_rewrite(&(struct rewriter){ arena, replace }, expr);
}

/*
 * LLVM recomputes a loop's counter from a narrower one that may start below zero, and extends that with zeros.
 * Seen with rustc 1.85: test_rust_values.py, `index`.
 */
static const struct expr *as_signed_counter(struct rewriter *rewriter, const struct expr *expr)
{
	for (unsigned bits = 8; bits <= 32; bits *= 2)
		if (expr_is_with_constant(expr, OP_ADD) && (int64_t)expr->right->number > 0 &&
		    is_with(expr->left, OP_AND, low_bits(UINT64_MAX, bits)))
			return expr_binary(rewriter->arena, OP_ADD,
			                   expr_extend(rewriter->arena, expr->left, bits, true), expr->right);
	return NULL;
}

const struct location *location_checked_for_width(struct arena *arena, const struct point *point,
                                                  const struct type *type, const struct location *location)
{
	if (location->kind != LOCATION_VALUE ||
	    (type->kind != TYPE_INTEGER && type->kind != TYPE_BOOL && type->kind != TYPE_ENUM) || type->size > 8)
		return location;
	if (!brings_upper_bits_down(location->expr)) {
		const struct expr *written = location->expr;
		bool is_rust = point->instance->routine->unit->language == LANGUAGE_RUST;
		const struct expr *narrow = is_rust ? rewritten(arena, as_signed_counter, written) : written;
		return expr_equal(narrow, written)
		               ? location
		               : location_value(arena, if_same(arena, type, written, written, narrow));
	}
	bool by_gcc = point->instance->routine->unit->by_gcc;
	const struct expr *wide = by_gcc ? location->expr : rewritten(arena, as_llvm_means, location->expr),
			  *result = wide;
	if (by_gcc) {
		result = if_same(arena, type, result, wide, rewritten(arena, as_one_bit, wide));
		result = if_same(arena, type, result, wide, rewritten(arena, as_bitfield, wide));
		const struct expr *field =
			type->size <= 2 ? shifted_within(arena, wide, (unsigned)type->size * 8) : NULL;
		result = if_same(arena, type, result, wide, field ? field : wide);
	}
	struct slot_narrower narrower = { { arena, as_spilled }, routine_code(point->instance->routine) };
	if (!by_gcc)
		result = if_same(arena, type, result, wide, expr_rewrite(&narrower.rewriter, wide));
	if (type->size <= 4)
		result = if_same(arena, type, result, wide, rewritten(arena, as_32_bit, wide));
	unsigned masked = narrowest_result(wide);
	struct cutter cutter = { { arena, with_operand_cut },
		                 MIN((unsigned)type->size * 8, masked),
		                 !type->is_signed || masked < 64 };
	for (; by_gcc && cutter.bits && cutter.bits < 64; cutter.bits *= 2)
		result = if_same(arena, type, result, wide, expr_rewrite(&cutter.rewriter, wide));
	result = if_same(arena, type, result, wide,
	                 by_gcc ? in_width_of_operands(arena, point, wide) : rewritten(arena, as_signed_in_mask, wide));
	return result == location->expr ? location : location_value(arena, result);
}
