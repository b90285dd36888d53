#include "output/tables/histogram_write.h"

#include "base/text.h"

enum { LONGEST_BAR = 40 };

static void put_number(struct buf *out, const char *key, enum histogram_unit unit, long double number)
{
	json_begin_value(out, key);
	format_number(out, unit, number);
}

static void put_statistics(struct buf *out, const struct histogram *histogram, const struct histogram_summary *summary,
                           enum histogram_unit unit)
{
	if (!histogram->values.total) {
		json_put_null(out, "min");
		json_put_null(out, "p50");
		json_put_null(out, "p99");
		json_put_null(out, "max");
		return;
	}
	json_begin_value(out, "min");
	format_extreme(out, unit, &histogram->extremes.min);
	put_number(out, "p50", unit, summary->p50);
	put_number(out, "p99", unit, summary->p99);
	json_begin_value(out, "max");
	format_extreme(out, unit, &histogram->extremes.max);
}

static void put_bars(struct buf *out, const struct histogram_summary *summary, enum histogram_unit unit)
{
	json_open_array(out, "bars");
	FOR_EACH(bar, &summary->bars) {
		json_open_object(out, NULL);
		put_number(out, "low", unit, bar->low);
		put_number(out, "high", unit, bar->high);
		json_put_unsigned(out, "count", bar->count);
		json_close_object(out);
	}
	json_close_array(out);
}

static struct error *write_json(const struct histogram *histogram, const struct histogram_summary *summary,
                                const struct interval *interval, struct stream *stream)
{
	enum histogram_unit unit = json_unit(histogram->unit);
	struct buf *out = &stream->out;
	json_open_object(out, NULL);
	json_put_string(out, "type", "histogram");
	json_put_interval(out, interval);
	json_put_string(out, "key", histogram->key);
	json_put_string(out, "probe", histogram->probe);
	json_put_unsigned(out, "count", histogram->values.total);
	put_statistics(out, histogram, summary, unit);
	json_put_bool(out, "approximate", histogram->approximate);
	put_bars(out, summary, unit);
	json_put_reasons(out, &histogram->unavailable);
	json_close_object(out);
	return stream_end_line(stream);
}

static void add_statistics(struct buf *out, const struct histogram *histogram, const struct histogram_summary *summary)
{
	const char *mark = histogram->approximate ? "~" : "";
	buf_text(out, ", min ");
	format_extreme(out, histogram->unit, &histogram->extremes.min);
	buf_printf(out, ", p50 %s", mark);
	format_number(out, histogram->unit, summary->p50);
	buf_printf(out, ", p99 %s", mark);
	format_number(out, histogram->unit, summary->p99);
	buf_text(out, ", max ");
	format_extreme(out, histogram->unit, &histogram->extremes.max);
}

static const char *range_of(struct arena *arena, enum histogram_unit unit, const struct bar *bar)
{
	AUTO_BUF struct buf range = { 0 };
	if (bar->low == bar->high) {
		format_number(&range, unit, bar->low);
	} else {
		buf_char(&range, bar->low < 0 ? '(' : '[');
		format_number(&range, unit, bar->low);
		buf_text(&range, ", ");
		format_number(&range, unit, bar->high);
		buf_char(&range, bar->low < 0 ? ']' : ')');
	}
	return arena_strdup(arena, buf_string(&range));
}

static void add_bars(struct buf *out, const struct histogram *histogram, const struct histogram_summary *summary)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char **ranges = ARENA_ARRAY(&arena, const char *, summary->bars.count);
	size_t width = 0;
	uint64_t tallest = 1;
	for (size_t i = 0; i < summary->bars.count; i++) {
		ranges[i] = range_of(&arena, histogram->unit, &summary->bars.items[i]);
		width = MAX(width, strlen(ranges[i]));
		tallest = MAX(tallest, summary->bars.items[i].count);
	}
	for (size_t i = 0; i < summary->bars.count; i++) {
		uint64_t count = summary->bars.items[i].count;
		buf_printf(out, "\n%10" PRIu64 "  ", count);
		format_share(out, count, histogram->values.total + histogram->unavailable.total);
		buf_printf(out, "  %*s |", (int)width, ranges[i]);
		/* Rounded up, so that a single value shows. */
		size_t length = (size_t)(((uint128)count * LONGEST_BAR + tallest - 1) / tallest);
		for (size_t drawn = 0; drawn < length; drawn++)
			buf_char(out, '#');
	}
}

static void add_unavailable(struct buf *out, const struct histogram *histogram, const char *reason, uint64_t count)
{
	buf_printf(out, "\n%10" PRIu64 "  ", count);
	format_share(out, count, histogram->values.total + histogram->unavailable.total);
	buf_text(out, "  <");
	format_name(out, reason);
	buf_char(out, '>');
}

static struct error *write_text(const struct histogram *histogram, const struct histogram_summary *summary,
                                struct stream *stream)
{
	AUTO_FREE const struct tally_row **reasons = tally_sorted(&histogram->unavailable, tally_by_count);
	struct buf *out = &stream->out;
	uint64_t count = histogram->values.total;
	buf_text(out, stream->options.colour ? "\033[1m" : "");
	format_name(out, histogram->key);
	buf_text(out, " of ");
	format_name(out, histogram->probe);
	buf_printf(out, "%s: %" PRIu64 " value%s", stream->options.colour ? "\033[0m" : "", count, plural(count));
	if (count)
		add_statistics(out, histogram, summary);
	if (histogram->approximate)
		buf_printf(out, " (~ is approximate, within %.2g%%)", largest_error_percent(histogram->kept_bits));
	add_bars(out, histogram, summary);
	for (size_t i = 0; i < histogram->unavailable.row_count; i++)
		add_unavailable(out, histogram, reasons[i]->key, reasons[i]->count);
	if (histogram->unavailable.other)
		add_unavailable(out, histogram, "unavailable for other reasons", histogram->unavailable.other);
	return stream_end_line(stream);
}

struct error *histogram_write(const struct histogram *histogram, const struct interval *interval, struct stream *stream)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct histogram_summary summary = histogram_summarise(histogram, &arena);
	if (stream->options.format == OUTPUT_JSON)
		return write_json(histogram, &summary, interval, stream);
	return write_text(histogram, &summary, stream);
}
