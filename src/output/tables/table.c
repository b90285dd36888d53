#include "output/tables/table.h"

#include "base/text.h"
#include "output/encoding/format.h"

/* A longer cell pushes the rest of its own row along, and no other. */
enum { WIDEST_COLUMN = 48 };

struct error *table_set_keys(struct table *table, struct arena *arena, const char *names)
{
	table->rows.byte_limit = TALLY_BYTE_LIMIT;
	for (char *rest = arena_strdup(arena, names), *name; (name = strsep(&rest, ","));) {
		name += strspn(name, " ");
		for (size_t length = strlen(name); length && name[length - 1] == ' ';)
			name[--length] = '\0';
		if (!*name)
			return error_hint(error_usage("an empty key in --sort '%s'", names),
			                  "put commas between the keys, as in --sort probe,pid");
		FOR_EACH(earlier, &table->keys)
			if (same_text(earlier->name, name))
				return error_usage("--sort has the key '%s' twice", name);
		PUSH(arena, &table->keys, key_named(name));
	}
	return NULL;
}

void table_update(struct table *table, struct arena *arena, const site_fields_list *sites)
{
	FOR_EACH(key, &table->keys)
		key_update(arena, key, sites);
}

/* Hardly two calls take the same time, so durations are grouped between 1, 2, 5, 10, 20... ns. */
static void add_duration_range(struct table *table, uint64_t ns)
{
	uint64_t decade = 1;
	while (ns / decade >= 10)
		decade *= 10;
	static const unsigned edges[] = { 0, 1, 2, 5, 10 };
	size_t range = 0;
	while (edges[range + 1] <= ns / decade)
		range++;
	uint64_t low = edges[range] * decade, high;
	if (__builtin_mul_overflow(edges[range + 1], decade, &high))
		high = UINT64_MAX;
	struct buf *row = &table->row;
	if (table->json) {
		json_open_object(row, NULL);
		json_put_unsigned(row, "low", low);
		json_put_unsigned(row, "high", high);
		json_close_object(row);
	} else {
		buf_char(row, '[');
		format_duration(row, low);
		buf_text(row, ", ");
		format_duration(row, high);
		buf_char(row, ')');
	}
}

static void add_cell(struct table *table, const struct key *key, const struct hit *hit)
{
	const struct field *field = key->routes.items[hit->site->index].field;
	const struct path path = { .key = key->name };
	if (!field && table->json) {
		json_put_null(&table->row, NULL);
		remarks_note(&table->remarks, &path, "not recorded by this probe");
		return;
	}
	if (!field) {
		buf_char(&table->row, '-');
		return;
	}
	struct value storage;
	const struct value *value = key_value(key, hit, &storage);
	if (key->kind == KEY_DURATION && !value->missing)
		add_duration_range(table, value->low);
	else if (table->json)
		json_put_value(&table->row, &table->remarks, &path, field, value, VIEWS_IN_PLACE);
	else if (key->kind == KEY_COMM && value->text)
		format_comm(&table->row, value->text);
	else if (key->kind != KEY_VALUE && value->text)
		format_name(&table->row, value->text);
	else
		format_value(&table->row, field->shape, value);
}

static void add_json_cells(struct table *table, const struct hit *hit)
{
	json_open_object(&table->row, "keys");
	FOR_EACH(key, &table->keys) {
		json_put_key(&table->row, key->name);
		add_cell(table, key, hit);
	}
	json_close_object(&table->row);
	remarks_finish(&table->remarks, &table->row);
}

static void add_text_cells(struct table *table, const struct hit *hit)
{
	FOR_EACH(key, &table->keys) {
		if (key != table->keys.items)
			buf_char(&table->row, '\t');
		add_cell(table, key, hit);
	}
}

void table_add(struct table *table, const struct hit *hit, uint64_t count)
{
	table->row.length = 0;
	if (table->json)
		add_json_cells(table, hit);
	else
		add_text_cells(table, hit);
	tally_add(&table->rows, buf_string(&table->row), table->row.length, count);
}

static double percent(uint64_t count, uint64_t total)
{
	return total ? 100.0 * (double)count / (double)total : 0;
}

void format_share(struct buf *out, uint64_t count, uint64_t total)
{
	buf_printf(out, "%6.2f%%", percent(count, total));
}

static void put_row(struct buf *out, const struct tally_row *row, uint64_t total)
{
	json_open_object(out, NULL);
	json_put_unsigned(out, "count", row->count);
	json_begin_value(out, "percent");
	buf_printf(out, "%.6g", percent(row->count, total));
	json_put_raw(out, NULL, row->key, row->length);
	json_close_object(out);
}

static struct error *write_json(const struct table *table, const struct tally_row **rows, struct stream *stream)
{
	struct buf *out = &stream->out;
	json_open_object(out, NULL);
	json_put_string(out, "type", "table");
	json_put_string(out, "of", table->counted);
	json_open_array(out, "sort");
	FOR_EACH(key, &table->keys)
		json_put_string(out, NULL, key->name);
	json_close_array(out);
	json_put_unsigned(out, "total", table->rows.total);
	json_put_unsigned(out, "other", table->rows.other);
	json_open_array(out, "rows");
	for (size_t i = 0; i < table->rows.row_count; i++)
		put_row(out, rows[i], table->rows.total);
	json_close_array(out);
	json_close_object(out);
	return stream_end_line(stream);
}

static void widen_columns(size_t *widths, const char *cells)
{
	for (const char *tab; (tab = strchr(cells, '\t')); cells = tab + 1, widths++) {
		size_t width = utf8_count(cells, (size_t)(tab - cells));
		if (width <= WIDEST_COLUMN)
			*widths = MAX(*widths, width);
	}
}

static void add_columns(struct buf *out, const size_t *widths, const char *cells)
{
	buf_text(out, "  ");
	for (const char *tab; (tab = strchr(cells, '\t')); cells = tab + 1, widths++) {
		size_t size = (size_t)(tab - cells), width = utf8_count(cells, size);
		buf_add(out, cells, size);
		buf_printf(out, "%*s  ", (int)(*widths - MIN(*widths, width)), "");
	}
	buf_text(out, cells);
}

static struct error *write_row(const struct table *table, const size_t *widths, uint64_t count, const char *cells,
                               struct stream *stream)
{
	buf_printf(&stream->out, "%10" PRIu64 "  ", count);
	format_share(&stream->out, count, table->rows.total);
	add_columns(&stream->out, widths, cells);
	return stream_end_line(stream);
}

static struct error *write_text(const struct table *table, const struct tally_row **rows, struct stream *stream)
{
	AUTO_BUF struct buf heading = { 0 };
	FOR_EACH(key, &table->keys) {
		if (key != table->keys.items)
			buf_char(&heading, '\t');
		format_name(&heading, key->name);
	}
	AUTO_FREE size_t *widths = xalloc(table->keys.count * sizeof(*widths));
	widen_columns(widths, buf_string(&heading));
	for (size_t i = 0; i < table->rows.row_count; i++)
		widen_columns(widths, rows[i]->key);
	buf_printf(&stream->out, "%s%10s  percent", stream->options.colour ? "\033[1m" : "", table->counted);
	add_columns(&stream->out, widths, buf_string(&heading));
	buf_text(&stream->out, stream->options.colour ? "\033[0m" : "");
	TRY(stream_end_line(stream));
	for (size_t i = 0; i < table->rows.row_count; i++)
		TRY(write_row(table, widths, rows[i]->count, rows[i]->key, stream));
	if (!table->rows.other)
		return NULL;
	AUTO_FREE char *other =
		xprintf("<other: keys first seen after the table was full, at %zu rows>", table->rows.row_count);
	return write_row(table, widths, table->rows.other, other, stream);
}

struct error *table_write(const struct table *table, struct stream *stream)
{
	AUTO_FREE const struct tally_row **rows = tally_sorted(&table->rows, tally_by_count);
	return table->json ? write_json(table, rows, stream) : write_text(table, rows, stream);
}

void table_free(struct table *table)
{
	tally_free(&table->rows);
	buf_free(&table->row);
	remarks_free(&table->remarks);
}
