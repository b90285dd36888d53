/* A value as a number, for histograms and statistics. A long double is exact for any 64-bit integer and any double. */
#pragma once

#include "output/encoding/format.h"

enum histogram_unit { UNIT_INTEGER, UNIT_FLOAT, UNIT_DOUBLE, UNIT_NANOSECONDS };

struct extreme {
	long double number;
	uint128 magnitude; /* of an integer, which may have more bits than `number` */
};

struct extremes {
	struct extreme min, max;
};

/* Values that are too many to keep apart are cut to this many leading bits, and then to fewer. */
enum { FIRST_KEPT_BITS = 11 };

bool histogram_takes(const struct shape *shape);
/* NULL for a value that is a finite number. */
const char *why_unmeasurable(const struct shape *shape, const struct value *value);
struct extreme measure(const struct shape *shape, const struct value *value);
void extremes_include(struct extremes *extremes, const struct extreme *number, bool is_first);

static inline bool measure_is_rounded(const struct extreme *measured)
{
	return measured->magnitude > UINT64_MAX;
}

/* Cuts towards zero. 0 bits means all of them. */
long double leading_bits(long double number, unsigned bits);
double largest_error_percent(unsigned kept_bits);
/* By nearest rank: which of `count` values, from 1, is the least that this share of them do not exceed. */
uint64_t percentile_rank(uint64_t count, unsigned percent);

void format_number(struct buf *out, enum histogram_unit unit, long double number);
void format_extreme(struct buf *out, enum histogram_unit unit, const struct extreme *extreme);

/* JSON has durations as numbers. */
static inline enum histogram_unit json_unit(enum histogram_unit unit)
{
	return unit == UNIT_NANOSECONDS ? UNIT_INTEGER : unit;
}
