/* The spread of one number over the hits of one probe. */
#pragma once

#include "output/tables/measure.h"
#include "output/tables/tally.h"

struct histogram {
	const char *key, *probe;
	enum histogram_unit unit;
	size_t value_limit;       /* past this many different values, they lose their low bits */
	unsigned kept_bits;       /* 0 while they have them all */
	bool approximate;         /* the percentiles; the bars are always exact */
	struct tally values;      /* by the bytes of a long double */
	struct tally unavailable; /* by the reason */
	struct extremes extremes;
};

void histogram_add(struct histogram *histogram, const struct shape *shape, const struct value *value);
/* Forgets the values, and frees them. */
void histogram_clear(struct histogram *histogram);

/* Values from `low` up to but without `high`; below zero, without `low` and with `high`. Or one value. */
struct bar {
	long double low, high;
	uint64_t count;
};

struct histogram_summary {
	long double p50, p99;
	VEC(struct bar) bars;
};

struct histogram_summary histogram_summarise(const struct histogram *histogram, struct arena *arena);
