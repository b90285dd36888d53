#include "probe/values/number.h"

#define TOO_WIDE UNREACHABLE("only the low 64 bits of it can be computed with")

bool type_is_integral(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL || type->kind == TYPE_ENUM;
}

bool type_is_scalar(const struct type *type)
{
	return type_is_integral(type) || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER;
}

struct number number_of_type(const struct expr *expr, const struct type *type, unsigned bits)
{
	return (struct number){ .expr = expr,
		                .is_real = type->kind == TYPE_FLOAT,
		                .is_unsigned = !type->is_signed && bits >= 32,
		                .is_long = bits > 32,
		                .is_cut = type->kind != TYPE_FLOAT && bits > 64,
		                .source = type,
		                .bits = bits };
}

struct number number_of_reading(const struct expr *expr, const struct reading *reading)
{
	return number_of_type(expr, reading->type,
	                      reading->number.bit_size ? reading->number.bit_size : reading->shape->size * 8);
}

struct number number_of_object(struct arena *arena, struct object object)
{
	const struct type *type = object.type;
	const struct expr *expr = type->kind == TYPE_FLOAT ? object_real(arena, object) : object_integer(arena, object);
	return number_of_type(expr, type, object.bit_size ? object.bit_size : (unsigned)type->size * 8);
}

const struct expr *number_truth(struct arena *arena, struct number number)
{
	if (number.is_cut)
		return expr_missing(arena, TOO_WIDE);
	return expr_not(arena, expr_with(arena, number.is_real ? OP_REAL_EQUAL : OP_EQUAL, number.expr, 0));
}

static const struct expr *to_real(struct arena *arena, struct number number, uint64_t size)
{
	if (number.is_cut)
		return expr_missing(arena, TOO_WIDE);
	if (!number.is_real)
		return expr_real_from_integer(arena, number.expr, !number.is_unsigned, size);
	return number.is_long ? expr_rounded(arena, number.expr, size) : number.expr;
}

static const struct expr *real_to_integer(struct arena *arena, const struct expr *real, const struct type *type)
{
	const struct expr *word = expr_with(arena, type->is_signed ? OP_REAL_TO_SIGNED : OP_REAL_TO_UNSIGNED, real, 0);
	unsigned bits = type->value_bits ? type->value_bits : (unsigned)type->size * 8;
	if (bits >= 64)
		return word;
	const struct expr *lost = expr_binary(arena, OP_XOR, word, expr_extend(arena, word, bits, type->is_signed));
	return expr_unless(arena, word, lost, FLOAT_OUT_OF_RANGE);
}

/* An integer has yet to be cut to the type's size. */
static const struct expr *converted(struct arena *arena, struct number number, const struct type *type)
{
	if (number.is_cut && type->size > 8)
		return expr_missing(arena, TOO_WIDE);
	if (type->kind == TYPE_FLOAT)
		return to_real(arena, number, type->size);
	if (type->kind == TYPE_BOOL)
		return number_truth(arena, number);
	return number.is_real ? real_to_integer(arena, number.expr, type) : number.expr;
}

struct number number_cast(struct arena *arena, struct number number, const struct type *type)
{
	unsigned bits = (unsigned)type->size * 8;
	const struct expr *expr = converted(arena, number, type);
	return number_of_type(type->kind == TYPE_FLOAT ? expr : expr_extend(arena, expr, bits, type->is_signed), type,
	                      bits);
}

struct object number_as_object(struct arena *arena, struct number number, const struct type *type)
{
	const struct expr *low = converted(arena, number, type);
	if (type->kind == TYPE_FLOAT && type->size == 4)
		low = expr_with(arena, OP_REAL_TO_SINGLE, low, 0);
	if (type->size <= 8)
		return (struct object){ type, location_value(arena, low), 0 };
	bool is_signed = number.is_real ? type->is_signed : !number.is_unsigned;
	const struct expr *high =
		is_signed ? expr_with(arena, OP_SHIFT_RIGHT_SIGNED, low, 63) : expr_constant(arena, 0);
	piece_list words = { 0 };
	PUSH(arena, &words, { 64, location_value(arena, low) });
	PUSH(arena, &words, { 64, location_value(arena, high) });
	return (struct object){ type, location_pieces(arena, words), 0 };
}

struct object number_object(struct arena *arena, struct number number)
{
	unsigned size = number.is_long ? 8 : 4;
	const struct type *type =
		number.is_real ? type_float(arena, size) : type_integer(arena, size, !number.is_unsigned);
	if (number.is_cut)
		return (struct object){ type_integer(arena, 16, !number.is_unsigned), location_missing(arena, TOO_WIDE),
			                0 };
	return number_as_object(arena, number, number.source ? number.source : type);
}

struct number number_like(struct arena *arena, const struct expr *expr, struct number like)
{
	like.expr = like.is_real ? expr_rounded(arena, expr, like.is_long ? 8 : 4)
	                         : expr_extend(arena, expr, like.is_long ? 64 : 32, !like.is_unsigned);
	like.source = NULL;
	return like;
}

void numbers_balance(struct arena *arena, struct number *left, struct number *right)
{
	if (left->is_real || right->is_real) {
		bool has_double = (left->is_real && left->is_long) || (right->is_real && right->is_long);
		uint64_t size = has_double ? 8 : 4;
		*left = (struct number){ .expr = to_real(arena, *left, size), .is_real = true, .is_long = has_double };
		*right =
			(struct number){ .expr = to_real(arena, *right, size), .is_real = true, .is_long = has_double };
		return;
	}
	struct number common = left->is_long ? *left : *right;
	if (left->is_long == right->is_long)
		common.is_unsigned = left->is_unsigned || right->is_unsigned;
	common.is_cut = left->is_cut || right->is_cut;
	*left = number_like(arena, left->expr, common);
	*right = number_like(arena, right->expr, common);
}
