#include "output/tables/table_write.h"

#include "base/text.h"

/* A longer cell pushes the rest of its own row along, and no other. */
enum { WIDEST_COLUMN = 48, COUNT_WIDTH = 10, SHARE_WIDTH = 7, GAP = 2 };

struct row {
	uint64_t count;
	const char *cells;
	struct statistics *statistics; /* NULL if the table has none */
};

/* A table, as it is to be written. */
struct listing {
	struct arena arena;
	const struct table *table;
	VEC(struct row) rows;
	size_t left_out; /* by --top */
	struct row rest; /* those, as one */
	struct statistics rest_statistics;
	size_t figure_widths[FIGURE_COUNT];
	size_t *cell_widths; /* by key */
};

static void listing_free(struct listing *listing)
{
	arena_free(&listing->arena);
}

static int by_rank(const void *left, const void *right)
{
	const struct row *first = left, *second = right;
	int order = first->statistics ? statistics_compare(first->statistics, second->statistics) : 0;
	order = order ? order : compare_u64(second->count, first->count);
	return order ? order : strverscmp(first->cells, second->cells);
}

static void list_rows(struct listing *listing, struct table *table, uint64_t top)
{
	bool has_statistics = table_has_statistics(table);
	for (const struct tally_row *row = table->rows.rows; row; row = row->hh.next)
		PUSH(&listing->arena, &listing->rows,
		     { row->count, row->key, has_statistics ? tally_extra(&table->rows, row) : NULL });
	SORT(&listing->rows, by_rank);
	listing->rest.statistics = has_statistics ? &listing->rest_statistics : NULL;
	for (; top && listing->rows.count > top; listing->left_out++) {
		const struct row *row = &listing->rows.items[--listing->rows.count];
		listing->rest.count += row->count;
		if (has_statistics)
			statistics_combine(&listing->rest_statistics, row->statistics);
	}
	if (!has_statistics)
		return;
	FOR_EACH(row, &listing->rows)
		statistics_sort(row->statistics);
	statistics_sort(&table->other_statistics);
}

static double percent(uint64_t count, uint64_t total)
{
	return total ? 100.0 * (double)count / (double)total : 0;
}

void format_share(struct buf *out, uint64_t count, uint64_t total)
{
	buf_printf(out, "%6.2f%%", percent(count, total));
}

void json_put_interval(struct buf *out, const struct interval *interval)
{
	if (!interval)
		return;
	json_put_unsigned(out, "ns", interval->ns);
	json_put_unsigned(out, "interval_ns", interval->length_ns);
	json_put_bool(out, "partial", interval->is_partial);
	json_put_unsigned(out, "lost", interval->lost);
}

void json_put_reasons(struct buf *out, const struct tally *unavailable)
{
	AUTO_FREE const struct tally_row **reasons = tally_sorted(unavailable, tally_by_count);
	json_put_unsigned(out, "unavailable", unavailable->total);
	json_open_object(out, "reasons");
	for (size_t i = 0; i < unavailable->row_count; i++) {
		json_put_key(out, reasons[i]->key);
		json_put_unsigned(out, NULL, reasons[i]->count);
	}
	json_close_object(out);
}

static void put_row_members(struct buf *out, const struct table *table, const struct row *row)
{
	json_put_unsigned(out, "count", row->count);
	json_begin_value(out, "percent");
	buf_printf(out, "%.6g", percent(row->count, table->rows.total));
	if (row->cells)
		json_put_raw(out, NULL, row->cells, strlen(row->cells));
	if (row->statistics)
		json_put_statistics(out, row->statistics, table->unit);
}

static void put_measured(struct buf *out, const struct table *table)
{
	json_open_object(out, "measured");
	json_put_string(out, "key", table->measured.name);
	json_put_reasons(out, &table->unmeasured);
	if (table->rows.other) {
		json_open_object(out, "other");
		json_put_statistics(out, &table->other_statistics, table->unit);
		json_close_object(out);
	}
	json_close_object(out);
}

static struct error *write_json(const struct listing *listing, const struct interval *interval, struct stream *stream)
{
	const struct table *table = listing->table;
	struct buf *out = &stream->out;
	json_open_object(out, NULL);
	json_put_string(out, "type", "table");
	json_put_interval(out, interval);
	json_put_string(out, "of", table->counted);
	if (stream->options.counts_unfinished)
		json_put_bool(out, "unfinished", true);
	json_open_array(out, "sort");
	FOR_EACH(key, &table->keys)
		json_put_string(out, NULL, key->name);
	json_close_array(out);
	json_put_unsigned(out, "total", table->rows.total);
	json_put_unsigned(out, "other", table->rows.other);
	if (table_has_statistics(table))
		put_measured(out, table);
	json_open_array(out, "rows");
	FOR_EACH(row, &listing->rows) {
		json_open_object(out, NULL);
		put_row_members(out, table, row);
		json_close_object(out);
	}
	json_close_array(out);
	if (listing->left_out) {
		json_open_object(out, "rest");
		json_put_unsigned(out, "rows", listing->left_out);
		put_row_members(out, table, &listing->rest);
		json_close_object(out);
	}
	json_close_object(out);
	return stream_end_line(stream);
}

/* Of a stack, the first frame. */
static size_t first_line_size(const char *cell)
{
	return strcspn(cell, "\t\n");
}

static void widen_cells(struct listing *listing, const char *cells)
{
	size_t *widths = listing->cell_widths;
	for (const char *tab; (tab = strchr(cells, '\t')); cells = tab + 1, widths++) {
		size_t width = utf8_count(cells, first_line_size(cells));
		if (width <= WIDEST_COLUMN)
			*widths = MAX(*widths, width);
	}
}

static void widen_figures(struct listing *listing, const struct statistics *statistics)
{
	AUTO_BUF struct buf text = { 0 };
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		text.length = 0;
		format_figure(&text, statistics, listing->table->unit, figure);
		listing->figure_widths[figure] = MAX(listing->figure_widths[figure], text.length);
	}
}

/* Their names, if `statistics` is NULL. Returns the width. */
static size_t add_figures(struct buf *out, const struct listing *listing, const struct statistics *statistics)
{
	enum { NARROWEST = 6 };
	size_t start = out->length;
	AUTO_BUF struct buf text = { 0 };
	for (enum figure figure = 0; figure < FIGURE_COUNT && table_has_statistics(listing->table); figure++) {
		text.length = 0;
		if (statistics)
			format_figure(&text, statistics, listing->table->unit, figure);
		else
			buf_text(&text, figure_names[figure]);
		buf_printf(out, "%*s", GAP + (int)MAX(listing->figure_widths[figure], NARROWEST), buf_string(&text));
	}
	return out->length - start;
}

/* The first line has the start of each cell. A stack's other frames follow, beneath its first. */
static void add_cells(struct buf *out, const struct listing *listing, const char *cells, size_t column)
{
	AUTO_BUF struct buf below = { 0 };
	size_t padding = 0;
	for (const size_t *widths = listing->cell_widths;; widths++) {
		size_t size = first_line_size(cells), width = utf8_count(cells, size);
		buf_printf(out, "%*s", (int)padding + GAP, "");
		buf_add(out, cells, size);
		column += padding + GAP;
		for (cells += size; *cells == '\n'; cells += size) {
			size = first_line_size(++cells);
			buf_printf(&below, "\n%*s%.*s", (int)column, "", (int)size, cells);
		}
		if (!*cells++)
			break;
		column += width;
		padding = *widths - MIN(*widths, width);
	}
	buf_add(out, below.data, below.length);
}

static struct error *write_row(const struct listing *listing, const struct row *row, struct stream *stream)
{
	struct buf *out = &stream->out;
	buf_printf(out, "%*" PRIu64 "  ", COUNT_WIDTH, row->count);
	format_share(out, row->count, listing->table->rows.total);
	size_t column = COUNT_WIDTH + GAP + SHARE_WIDTH + add_figures(out, listing, row->statistics);
	add_cells(out, listing, row->cells, column);
	return stream_end_line(stream);
}

static struct error *write_heading(const struct listing *listing, const char *cells, struct stream *stream)
{
	const struct output_options *options = &stream->options;
	buf_printf(&stream->out, "%s%*s  percent", options->colour ? "\033[1m" : "", COUNT_WIDTH,
	           options->counts_unfinished ? "unfinished" : listing->table->counted);
	add_figures(&stream->out, listing, NULL);
	add_cells(&stream->out, listing, cells, 0);
	buf_text(&stream->out, options->colour ? "\033[0m" : "");
	return stream_end_line(stream);
}

static void add_unmeasured(struct buf *out, const struct table *table, const char *reason, uint64_t count)
{
	buf_printf(out, "not counted: %" PRIu64 " in the statistics of ", count);
	format_name(out, table->measured.name);
	buf_text(out, " <");
	format_name(out, reason);
	buf_text(out, ">\n");
}

static void add_footnotes(struct buf *out, const struct listing *listing)
{
	const struct table *table = listing->table;
	double largest_error = 0;
	bool lacks_percentiles = false;
	FOR_EACH(row, &listing->rows) {
		const struct statistics *statistics = row->statistics;
		if (statistics_are_approximate(statistics))
			largest_error = MAX(largest_error, largest_error_percent(statistics->kept_bits));
		lacks_percentiles |=
			statistics != &listing->rest_statistics && statistics->count && !statistics->numbers;
	}
	if (largest_error > 0)
		buf_printf(out, "~ is approximate, within %.2g%%\n", largest_error);
	if (lacks_percentiles)
		buf_text(out, "some rows had no memory left for their percentiles; count by fewer keys\n");
	AUTO_FREE const struct tally_row **reasons = tally_sorted(&table->unmeasured, tally_by_count);
	for (size_t i = 0; i < table->unmeasured.row_count; i++)
		add_unmeasured(out, table, reasons[i]->key, reasons[i]->count);
	if (table->unmeasured.other)
		add_unmeasured(out, table, "unavailable for other reasons", table->unmeasured.other);
}

static void list_remainders(struct listing *listing, struct table *table)
{
	struct arena *arena = &listing->arena;
	if (listing->left_out) {
		listing->rest.cells =
			arena_printf(arena, "<%zu more row%s>", listing->left_out, plural(listing->left_out));
		PUSH(arena, &listing->rows, listing->rest);
	}
	if (table->rows.other)
		PUSH(arena, &listing->rows,
		     { table->rows.other,
		       arena_printf(arena, "<other: keys first seen after the table was full, at %zu rows>",
		                    table->rows.row_count),
		       table_has_statistics(table) ? &table->other_statistics : NULL });
}

static struct error *write_text(struct listing *listing, struct stream *stream)
{
	const struct table *table = listing->table;
	AUTO_BUF struct buf heading = { 0 };
	FOR_EACH(key, &table->keys) {
		if (key != table->keys.items)
			buf_char(&heading, '\t');
		format_name(&heading, key->name);
	}
	listing->cell_widths = ARENA_ARRAY(&listing->arena, size_t, table->keys.count);
	widen_cells(listing, buf_string(&heading));
	FOR_EACH(row, &listing->rows) {
		widen_cells(listing, row->cells);
		if (row->statistics)
			widen_figures(listing, row->statistics);
	}
	TRY(write_heading(listing, buf_string(&heading), stream));
	FOR_EACH(row, &listing->rows)
		TRY(write_row(listing, row, stream));
	if (table_has_statistics(table))
		add_footnotes(&stream->out, listing);
	return NULL;
}

struct error *table_write(struct table *table, uint64_t top, const struct interval *interval, struct stream *stream)
{
	CLEANUP(listing_free) struct listing listing = { .table = table };
	list_rows(&listing, table, top);
	if (table->json)
		return write_json(&listing, interval, stream);
	list_remainders(&listing, table);
	return write_text(&listing, stream);
}
