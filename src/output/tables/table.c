#include "output/tables/table.h"

#include "base/text.h"
#include "output/encoding/format.h"

#define NOT_RECORDED "not recorded by this probe"

struct error *table_set_keys(struct table *table, struct arena *arena, const char *names)
{
	string_list keys = key_names_split(arena, names);
	FOR_EACH(each, &keys) {
		const char *name = *each;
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
	if (!table_has_statistics(table))
		return;
	size_t first = table->measured.routes.count;
	key_update(arena, &table->measured, sites);
	for (size_t i = first; i < sites->count; i++) {
		const struct shape *shape = key_number_shape(&table->measured, i);
		if (shape)
			table->unit = MAX(table->unit, key_unit(&table->measured, shape));
	}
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

static void add_frames(struct buf *row, const struct value *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		buf_text(row, i ? "\n" : "");
		format_name(row, stack->children[i].text);
	}
	if (!stack->note)
		return;
	buf_text(row, stack->count ? "\n<stack ends early: " : "<stack ends early: ");
	format_name(row, stack->note);
	buf_char(row, '>');
}

static void add_cell(struct table *table, const struct key *key, const struct hit *hit)
{
	const struct field *field = key->routes.items[hit->site->index].field;
	const struct path path = { .key = key->name };
	if (!field && table->json) {
		json_put_null(&table->row, NULL);
		remarks_note(&table->remarks, &path, NOT_RECORDED);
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
	else if (key->kind == KEY_STACK && !value->missing)
		add_frames(&table->row, value);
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

static void add_measure(struct table *table, struct statistics *statistics, const struct hit *hit)
{
	const struct shape *shape = key_number_shape(&table->measured, hit->site->index);
	struct value storage;
	const struct value *value = shape ? key_value(&table->measured, hit, &storage) : NULL;
	const char *reason = value ? why_unmeasurable(shape, value) : NOT_RECORDED;
	if (!reason) {
		statistics_add(statistics, &table->statistics_bytes, shape, value);
		return;
	}
	statistics->unavailable++;
	table->unmeasured.byte_limit = REASON_BYTE_LIMIT;
	tally_add(&table->unmeasured, reason, strlen(reason), 1);
}

void table_add(struct table *table, const struct hit *hit, uint64_t count)
{
	table->row.length = 0;
	if (table->json)
		add_json_cells(table, hit);
	else
		add_text_cells(table, hit);
	table->rows.byte_limit = TALLY_BYTE_LIMIT;
	table->rows.extra_size = table_has_statistics(table) ? sizeof(struct statistics) : 0;
	const struct tally_row *row = tally_add(&table->rows, buf_string(&table->row), table->row.length, count);
	if (table_has_statistics(table))
		add_measure(table, row ? tally_extra(&table->rows, row) : &table->other_statistics, hit);
}

void table_clear(struct table *table)
{
	for (const struct tally_row *row = table->rows.rows; row && table_has_statistics(table); row = row->hh.next)
		statistics_clear(tally_extra(&table->rows, row));
	statistics_clear(&table->other_statistics);
	table->statistics_bytes = 0;
	tally_free(&table->rows);
	tally_free(&table->unmeasured);
}

void table_free(struct table *table)
{
	table_clear(table);
	buf_free(&table->row);
	remarks_free(&table->remarks);
}
