/*
 * A table may have a hundred thousand rows, so a row cannot afford a histogram's hash table. Its numbers go at the end
 * of an array. When that is full it is sorted, and equal numbers become one with a count:
 *
 *	7 3 7 7 9 3 7 3		3 (3 times), 7 (4 times), 9
 *
 * If that frees less than half, the array grows while the table's memory allows. After that the numbers lose their low
 * bits, as a histogram's do, until enough of them are equal. Sums and maxima do not depend on the array.
 */
#include "output/tables/statistics.h"

#include "base/json_writer.h"

enum { FEWEST_KEPT_BITS = 4 };

struct counted_number {
	long double number;
	uint64_t count;
};

const char *const figure_names[FIGURE_COUNT] = { "sum", "mean", "p50", "p99", "max" };

static int by_number(const void *left, const void *right)
{
	long double first = ((const struct counted_number *)left)->number;
	long double second = ((const struct counted_number *)right)->number;
	return (first > second) - (first < second);
}

static void join_equal_neighbours(struct statistics *statistics)
{
	struct counted_number *numbers = statistics->numbers;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < statistics->used; i++) {
		if (kept && numbers[kept - 1].number == numbers[i].number)
			numbers[kept - 1].count += numbers[i].count;
		else
			numbers[kept++] = numbers[i];
	}
	statistics->used = kept;
}

void statistics_sort(struct statistics *statistics)
{
	sort_items(statistics->numbers, statistics->used, sizeof(*statistics->numbers), by_number);
	join_equal_neighbours(statistics);
}

/* They stay in order. */
static void coarsen(struct statistics *statistics)
{
	statistics->kept_bits = statistics->kept_bits ? statistics->kept_bits - 1 : FIRST_KEPT_BITS;
	for (uint32_t i = 0; i < statistics->used; i++)
		statistics->numbers[i].number = leading_bits(statistics->numbers[i].number, statistics->kept_bits);
	join_equal_neighbours(statistics);
}

/* The large arrays stop growing first, which leaves room for the rows that come later. */
static bool may_grow(uint32_t capacity, size_t bytes)
{
	static const struct {
		uint32_t capacity;
		size_t bytes;
	} limits[] = { { 1 << 7, 96 << 20 }, { 1 << 14, 64 << 20 }, { 1 << 19, 32 << 20 } };
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (capacity < limits[i].capacity)
			return bytes + capacity * sizeof(struct counted_number) <= limits[i].bytes;
	return false;
}

static void set_capacity(struct statistics *statistics, size_t *bytes, uint32_t capacity)
{
	*bytes -= statistics->capacity * sizeof(*statistics->numbers);
	*bytes += capacity * sizeof(*statistics->numbers);
	statistics->capacity = capacity;
	if (capacity) {
		statistics->numbers = xresize(statistics->numbers, capacity * sizeof(*statistics->numbers));
		return;
	}
	free(statistics->numbers);
	statistics->numbers = NULL;
	statistics->used = 0;
}

/* Gives up on the percentiles if they would be too far off to be of use. */
static void make_room(struct statistics *statistics, size_t *bytes)
{
	uint32_t capacity = statistics->capacity;
	statistics_sort(statistics);
	if (statistics->used <= capacity / 2)
		return;
	if (may_grow(capacity, *bytes)) {
		set_capacity(statistics, bytes, 2 * capacity);
		return;
	}
	while (statistics->used > capacity / 2 && statistics->kept_bits != FEWEST_KEPT_BITS)
		coarsen(statistics);
	set_capacity(statistics, bytes, statistics->used > capacity / 2 ? 0 : 2 * statistics->used);
}

void statistics_add(struct statistics *statistics, size_t *bytes, const struct shape *shape, const struct value *value)
{
	struct extreme measured = measure(shape, value);
	statistics->has_rounded_integer |= measure_is_rounded(&measured);
	if (shape->kind == SHAPE_FLOAT || measure_is_rounded(&measured))
		statistics->real_sum += measured.number;
	else
		statistics->whole_sum +=
			measured.number < 0 ? -(__int128)measured.magnitude : (__int128)measured.magnitude;
	extremes_include(&statistics->extremes, &measured, !statistics->count);
	if (!statistics->count++)
		set_capacity(statistics, bytes, 2);
	if (statistics->numbers && statistics->used == statistics->capacity)
		make_room(statistics, bytes);
	if (statistics->numbers)
		statistics->numbers[statistics->used++] =
			(struct counted_number){ leading_bits(measured.number, statistics->kept_bits), 1 };
}

void statistics_combine(struct statistics *sum, const struct statistics *part)
{
	if (part->count) {
		extremes_include(&sum->extremes, &part->extremes.min, !sum->count);
		extremes_include(&sum->extremes, &part->extremes.max, false);
	}
	sum->count += part->count;
	sum->unavailable += part->unavailable;
	sum->whole_sum += part->whole_sum;
	sum->real_sum += part->real_sum;
	sum->has_rounded_integer |= part->has_rounded_integer;
}

static long double sum_of(const struct statistics *statistics)
{
	return (long double)statistics->whole_sum + statistics->real_sum;
}

int statistics_compare(const struct statistics *left, const struct statistics *right)
{
	if (!left->count || !right->count)
		return !left->count - !right->count;
	long double first = sum_of(left), second = sum_of(right);
	if (first != second)
		return first > second ? -1 : 1;
	return (left->whole_sum < right->whole_sum) - (left->whole_sum > right->whole_sum);
}

void statistics_clear(struct statistics *statistics)
{
	free(statistics->numbers);
	*statistics = (struct statistics){ 0 };
}

static long double percentile(const struct statistics *statistics, unsigned percent)
{
	uint64_t rank = percentile_rank(statistics->count, percent);
	const struct counted_number *at = statistics->numbers;
	for (; rank > at->count; at++)
		rank -= at->count;
	return MIN(MAX(at->number, statistics->extremes.min.number), statistics->extremes.max.number);
}

static bool is_percentile(enum figure figure)
{
	return figure == FIGURE_P50 || figure == FIGURE_P99;
}

static bool is_known(const struct statistics *statistics, enum figure figure)
{
	return statistics->count && (statistics->numbers || !is_percentile(figure));
}

static void add_figure(struct buf *out, const struct statistics *statistics, enum histogram_unit unit,
                       enum figure figure)
{
	if (figure == FIGURE_MAX)
		format_extreme(out, unit, &statistics->extremes.max);
	else if (is_percentile(figure))
		format_number(out, unit, percentile(statistics, figure == FIGURE_P50 ? 50 : 99));
	else if (figure == FIGURE_MEAN)
		format_number(out, unit == UNIT_NANOSECONDS ? unit : UNIT_DOUBLE,
		              sum_of(statistics) / statistics->count);
	else if (unit == UNIT_INTEGER && !statistics->has_rounded_integer)
		format_integer(out, (uint128)statistics->whole_sum, true);
	else
		format_number(out, unit == UNIT_FLOAT ? UNIT_DOUBLE : unit, sum_of(statistics));
}

void format_figure(struct buf *out, const struct statistics *statistics, enum histogram_unit unit, enum figure figure)
{
	if (!is_known(statistics, figure)) {
		buf_char(out, '-');
		return;
	}
	if (is_percentile(figure) ? statistics_are_approximate(statistics)
	                          : figure != FIGURE_MAX && statistics->has_rounded_integer)
		buf_char(out, '~');
	if (figure == FIGURE_MEAN && unit != UNIT_NANOSECONDS)
		buf_printf(out, unit == UNIT_INTEGER ? "%.1Lf" : "%Lg", sum_of(statistics) / statistics->count);
	else
		add_figure(out, statistics, unit, figure);
}

void json_put_statistics(struct buf *out, const struct statistics *statistics, enum histogram_unit unit)
{
	json_open_object(out, "stats");
	json_put_unsigned(out, "count", statistics->count);
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		json_begin_value(out, figure_names[figure]);
		if (is_known(statistics, figure))
			add_figure(out, statistics, json_unit(unit), figure);
		else
			buf_text(out, "null");
	}
	json_put_bool(out, "approximate", statistics_are_approximate(statistics));
	json_put_unsigned(out, "unavailable", statistics->unavailable);
	json_close_object(out);
}
