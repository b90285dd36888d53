/*
 * Each different value is counted, so percentiles are exact. When there are too many, all are cut towards zero to
 * their leading bits. That never takes one across a power of two, so the bars stay exact.
 *
 *	kept bits	the values 1000, 1001, 1023, 1024 and 1030 are counted as
 *	all		1000, 1001, 1023, 1024, 1030
 *	8		1000 twice, 1020, 1024 twice
 *	1		512 three times, 1024 twice: the bars
 */
#include "output/tables/histogram.h"

#include <float.h>

/* x87's long double has padding, which must not be part of a key. */
enum { NUMBER_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };
enum { MOST_SINGLE_BARS = 24, MOST_EMPTY_BARS = 8 };

static long double number_of(const struct tally_row *row)
{
	long double number = 0;
	memcpy(&number, row->key, NUMBER_BYTES);
	return number;
}

static void coarsen(struct histogram *histogram)
{
	histogram->kept_bits = histogram->kept_bits ? histogram->kept_bits - 1 : FIRST_KEPT_BITS;
	histogram->approximate = true;
	struct tally coarse = { 0 };
	for (const struct tally_row *row = histogram->values.rows; row; row = row->hh.next) {
		long double number = leading_bits(number_of(row), histogram->kept_bits);
		tally_add(&coarse, &number, NUMBER_BYTES, row->count);
	}
	tally_free(&histogram->values);
	histogram->values = coarse;
}

void histogram_add(struct histogram *histogram, const struct shape *shape, const struct value *value)
{
	const char *reason = why_unmeasurable(shape, value);
	if (reason) {
		histogram->unavailable.byte_limit = REASON_BYTE_LIMIT;
		tally_add(&histogram->unavailable, reason, strlen(reason), 1);
		return;
	}
	struct extreme measured = measure(shape, value);
	histogram->approximate |= measure_is_rounded(&measured);
	extremes_include(&histogram->extremes, &measured, !histogram->values.total);
	long double number = leading_bits(measured.number, histogram->kept_bits);
	tally_add(&histogram->values, &number, NUMBER_BYTES, 1);
	while (histogram->values.row_count > histogram->value_limit && histogram->kept_bits != 1)
		coarsen(histogram);
}

void histogram_clear(struct histogram *histogram)
{
	histogram->kept_bits = 0;
	histogram->approximate = false;
	tally_free(&histogram->values);
	tally_free(&histogram->unavailable);
}

static int by_number(const void *left, const void *right)
{
	long double first = number_of(*(const struct tally_row *const *)left);
	long double second = number_of(*(const struct tally_row *const *)right);
	return (first > second) - (first < second);
}

static long double percentile(const struct histogram *histogram, const struct tally_row **rows, unsigned percent)
{
	uint64_t rank = percentile_rank(histogram->values.total, percent);
	for (; rank > (*rows)->count; rows++)
		rank -= (*rows)->count;
	return MIN(MAX(number_of(*rows), histogram->extremes.min.number), histogram->extremes.max.number);
}

static struct bar bar_of(long double number, bool single)
{
	if (single || number == 0)
		return (struct bar){ number, number, 0 };
	long double edge = leading_bits(number, 1);
	return number > 0 ? (struct bar){ edge, 2 * edge, 0 } : (struct bar){ 2 * edge, edge, 0 };
}

/* A short gap keeps its empty bars, so that the picture has the right shape. */
static void fill_gap(struct histogram_summary *summary, struct arena *arena, const struct bar *next, bool single)
{
	struct bar last = summary->bars.items[summary->bars.count - 1];
	if (single) {
		for (int step = 1; step < next->low - last.low; step++)
			PUSH(arena, &summary->bars, bar_of(last.low + step, true));
		return;
	}
	bool positive = last.low > 0;
	if (!positive && next->high >= 0)
		return;
	/* Each bar doubles the distance from zero. */
	long double ratio = positive ? next->low / last.high : last.high / next->low;
	if (ratio > 1 << MOST_EMPTY_BARS)
		return;
	while (last.high < next->low) {
		last = bar_of(positive ? last.high : last.high / 2, false);
		PUSH(arena, &summary->bars, last);
	}
}

struct histogram_summary histogram_summarise(const struct histogram *histogram, struct arena *arena)
{
	struct histogram_summary summary = { 0 };
	if (!histogram->values.total)
		return summary;
	AUTO_FREE const struct tally_row **rows = tally_sorted(&histogram->values, by_number);
	summary.p50 = percentile(histogram, rows, 50);
	summary.p99 = percentile(histogram, rows, 99);
	bool single = histogram->unit == UNIT_INTEGER && !histogram->approximate &&
	              histogram->extremes.max.number - histogram->extremes.min.number < MOST_SINGLE_BARS;
	for (size_t i = 0; i < histogram->values.row_count; i++) {
		struct bar bar = bar_of(number_of(rows[i]), single);
		bool is_new = i == 0 || bar.low != summary.bars.items[summary.bars.count - 1].low;
		if (is_new && i > 0)
			fill_gap(&summary, arena, &bar, single);
		if (is_new)
			PUSH(arena, &summary.bars, bar);
		summary.bars.items[summary.bars.count - 1].count += rows[i]->count;
	}
	return summary;
}
