#include "value/operation.h"

#include <math.h>

static const struct reason *divide(enum operation operation, uint64_t left, uint64_t right, uint64_t *result)
{
	if (right == 0)
		return FAULT("division by zero");
	if (operation == OP_DIVIDE_UNSIGNED)
		*result = left / right;
	else if (operation == OP_REMAINDER_UNSIGNED)
		*result = left % right;
	else if (right == UINT64_MAX)
		*result = operation == OP_DIVIDE ? 0 - left : 0;
	else if (operation == OP_DIVIDE)
		*result = (uint64_t)((int64_t)left / (int64_t)right);
	else
		*result = (uint64_t)((int64_t)left % (int64_t)right);
	return NULL;
}

static const struct reason *to_integer(double real, bool is_signed, uint64_t *result)
{
	bool fits = is_signed ? real >= -0x1p63 && real < 0x1p63 : real > -1 && real < 0x1p64;
	if (!fits)
		return FLOAT_OUT_OF_RANGE;
	*result = is_signed ? (uint64_t)(int64_t)real : (uint64_t)real;
	return NULL;
}

/* Half, x87 and quadruple precision, none of which the host need have. `fraction` starts at bit 62. */
static const struct reason *from_parts(bool is_negative, int exponent, int largest_exponent, uint64_t fraction,
                                       uint64_t *result)
{
	double real = fraction ? NAN : INFINITY;
	if (exponent != largest_exponent) {
		uint64_t leading_one = (uint64_t)(exponent != 0) << 63;
		real = ldexp((double)(fraction | leading_one), MAX(exponent, 1) - largest_exponent / 2 - 63);
		if ((exponent || fraction) && !isnormal(real))
			return UNREACHABLE("it is beyond the range of a double");
	}
	*result = real_to_bits(is_negative ? -real : real);
	return NULL;
}

static uint64_t apply_real(enum operation operation, uint64_t left, uint64_t right)
{
	double a = real_from_bits(left), b = real_from_bits(right);
	float single;
	switch (operation) {
	case OP_REAL_ADD:
		return real_to_bits(a + b);
	case OP_REAL_SUBTRACT:
		return real_to_bits(a - b);
	case OP_REAL_MULTIPLY:
		return real_to_bits(a * b);
	case OP_REAL_DIVIDE:
		return real_to_bits(a / b);
	case OP_REAL_EQUAL:
		return a == b;
	case OP_REAL_LESS:
		return a < b;
	case OP_REAL_FROM_SIGNED:
		return real_to_bits((double)(int64_t)left);
	case OP_REAL_FROM_UNSIGNED:
		return real_to_bits((double)left);
	case OP_SINGLE_FROM_SIGNED:
		return real_to_bits((float)(int64_t)left);
	case OP_SINGLE_FROM_UNSIGNED:
		return real_to_bits((float)left);
	case OP_REAL_FROM_SINGLE:
		memcpy(&single, &left, sizeof(single));
		return real_to_bits(single);
	default:
		single = (float)a;
		return read_number(&single, sizeof(single));
	}
}

static uint64_t apply_total(enum operation operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case OP_SHIFT_RIGHT:
		return right < 64 ? left >> right : 0;
	case OP_SHIFT_RIGHT_SIGNED:
		return (uint64_t)((int64_t)left >> MIN(right, 63));
	case OP_EQUAL:
		return left == right;
	case OP_LESS:
		return (int64_t)left < (int64_t)right;
	case OP_LESS_UNSIGNED:
		return left < right;
	case OP_SIGN_EXTEND:
		return (uint64_t)sign_extend(left, (unsigned)right);
	default:
		return apply_real(operation, left, right);
	}
}

const struct reason *operation_apply(enum operation operation, uint64_t left, uint64_t right, uint64_t *result)
{
	switch (operation) {
	case OP_DIVIDE:
	case OP_DIVIDE_UNSIGNED:
	case OP_REMAINDER:
	case OP_REMAINDER_UNSIGNED:
		return divide(operation, left, right, result);
	case OP_REAL_TO_SIGNED:
	case OP_REAL_TO_UNSIGNED:
		return to_integer(real_from_bits(left), operation == OP_REAL_TO_SIGNED, result);
	case OP_REAL_FROM_HALF:
		return from_parts(left >> 15 & 1, (int)low_bits(left >> 10, 5), 31, low_bits(left, 10) << 53, result);
	case OP_REAL_FROM_X87:
		return from_parts(right >> 15 & 1, (int)low_bits(right, 15), 32767, low_bits(left, 63), result);
	case OP_REAL_FROM_QUAD:
		return from_parts(right >> 63, (int)low_bits(right >> 48, 15), 32767, (right << 16 | left >> 48) >> 1,
		                  result);
	default:
		*result = apply_total(operation, left, right);
		return NULL;
	}
}
