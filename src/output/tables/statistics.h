/* The sum, mean, percentiles and maximum of one number over the hits of one row. A zeroed one has no values. */
#pragma once

#include "output/tables/measure.h"

struct statistics {
	uint64_t count, unavailable;
	__int128 whole_sum;   /* of the integers of up to 64 bits, which 2^63 of them cannot overflow */
	long double real_sum; /* of all others */
	struct extremes extremes;
	struct counted_number *numbers; /* for the percentiles; NULL if those are not known */
	uint32_t used, capacity;
	unsigned kept_bits; /* 0 while the numbers have them all */
	bool has_rounded_integer;
};

/* The value must be measurable. `bytes` counts what the statistics of one table hold together. */
void statistics_add(struct statistics *statistics, size_t *bytes, const struct shape *shape, const struct value *value);
/* Adds all but the percentiles to a `sum` that has none. */
void statistics_combine(struct statistics *sum, const struct statistics *part);
/* The largest sum first, and those without values last. */
int statistics_compare(const struct statistics *left, const struct statistics *right);
void statistics_clear(struct statistics *statistics);

static inline bool statistics_are_approximate(const struct statistics *statistics)
{
	return statistics->has_rounded_integer || (statistics->numbers && statistics->kept_bits);
}

enum figure { FIGURE_SUM, FIGURE_MEAN, FIGURE_P50, FIGURE_P99, FIGURE_MAX, FIGURE_COUNT };

extern const char *const figure_names[FIGURE_COUNT];

/* The two functions below need this first. */
void statistics_sort(struct statistics *statistics);
/* With a ~ if it is approximate, and as - if it is not known. */
void format_figure(struct buf *out, const struct statistics *statistics, enum histogram_unit unit, enum figure figure);
/* The member "stats". */
void json_put_statistics(struct buf *out, const struct statistics *statistics, enum histogram_unit unit);
