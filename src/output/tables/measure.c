#include "output/tables/measure.h"

#include <float.h>
#include <math.h>

bool histogram_takes(const struct shape *shape)
{
	return shape->kind == SHAPE_SIGNED || shape->kind == SHAPE_UNSIGNED || shape->kind == SHAPE_FLOAT ||
	       shape->kind == SHAPE_BOOL;
}

struct extreme measure(const struct shape *shape, const struct value *value)
{
	if (shape->kind == SHAPE_FLOAT)
		return (struct extreme){ .number = value->real == 0 ? 0 : value->real }; /* -0 is 0 */
	uint128 bits = shape->kind == SHAPE_BOOL ? value_bits(value) != 0 : value_bits(value);
	bool negative = shape_is_signed(shape) && bits >> 127;
	uint128 magnitude = negative ? -bits : bits;
	long double number = (uint64_t)magnitude;
	if (magnitude > UINT64_MAX) {
		int excess = 64 - __builtin_clzll((uint64_t)(magnitude >> 64));
		number = ldexpl((uint64_t)(magnitude >> excess), excess);
	}
	return (struct extreme){ negative ? -number : number, magnitude };
}

static bool is_below(const struct extreme *left, const struct extreme *right)
{
	if (left->number != right->number)
		return left->number < right->number;
	return left->number < 0 ? left->magnitude > right->magnitude : left->magnitude < right->magnitude;
}

void extremes_include(struct extremes *extremes, const struct extreme *number, bool is_first)
{
	if (is_first || is_below(number, &extremes->min))
		extremes->min = *number;
	if (is_first || is_below(&extremes->max, number))
		extremes->max = *number;
}

const char *why_unmeasurable(const struct shape *shape, const struct value *value)
{
	if (value->is_null)
		return "null";
	if (value->missing)
		return missing_note(value);
	if (shape->kind != SHAPE_FLOAT || isfinite(value->real))
		return NULL;
	return isnan(value->real) ? "nan" : "infinite";
}

long double leading_bits(long double number, unsigned bits)
{
	if (!bits)
		return number;
	int exponent;
	long double fraction = frexpl(number, &exponent);
	return ldexpl((long double)(int64_t)ldexpl(fraction, (int)bits), exponent - (int)bits);
}

/* A number that keeps N leading bits is off by less than one part in 2^(N-1). */
double largest_error_percent(unsigned kept_bits)
{
	return ldexp(100, 1 - (kept_bits ? (int)kept_bits : 64));
}

uint64_t percentile_rank(uint64_t count, unsigned percent)
{
	return (uint64_t)(((uint128)count * percent + 99) / 100);
}

void format_number(struct buf *out, enum histogram_unit unit, long double number)
{
	if (unit == UNIT_NANOSECONDS)
		format_duration(out, number < UINT64_MAX ? (uint64_t)number : UINT64_MAX);
	else if (unit == UNIT_INTEGER)
		buf_printf(out, "%.0Lf", number);
	else if (fabsl(number) > (unit == UNIT_FLOAT ? FLT_MAX : DBL_MAX))
		buf_printf(out, "%Lg", number); /* a sum, or the far edge of the last bar */
	else
		format_real(out, (double)number, unit == UNIT_FLOAT);
}

void format_extreme(struct buf *out, enum histogram_unit unit, const struct extreme *extreme)
{
	if (unit != UNIT_INTEGER) {
		format_number(out, unit, extreme->number);
		return;
	}
	if (extreme->number < 0)
		buf_char(out, '-');
	format_integer(out, extreme->magnitude, false);
}
