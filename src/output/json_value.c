#include "output/json_value.h"

#include <math.h>

#include "base/text.h"
#include "output/format.h"

static void begin_remark(struct remarks *remarks, struct buf *members, const struct path *path)
{
	remarks->path.length = 0;
	path_format(&remarks->path, path);
	if (members->length)
		buf_char(members, ',');
	text_json(members, remarks->path.data, remarks->path.length);
	buf_char(members, ':');
}

void remarks_note(struct remarks *remarks, const struct path *path, const char *text)
{
	begin_remark(remarks, &remarks->notes, path);
	text_json_string(&remarks->notes, text);
}

static void move_members(struct buf *members, const char *opening, struct buf *out)
{
	if (!members->length)
		return;
	buf_text(out, opening);
	buf_add(out, members->data, members->length);
	buf_char(out, '}');
	members->length = 0;
}

void remarks_finish(struct remarks *remarks, struct buf *out)
{
	move_members(&remarks->notes, ",\"notes\":{", out);
	move_members(&remarks->bytes, ",\"bytes\":{", out);
}

void remarks_free(struct remarks *remarks)
{
	buf_free(&remarks->notes);
	buf_free(&remarks->bytes);
	buf_free(&remarks->path);
}

void json_hex_bytes(struct buf *out, const char *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	buf_char(out, '"');
	for (size_t i = 0; i < size; i++) {
		buf_char(out, digits[(uint8_t)bytes[i] >> 4]);
		buf_char(out, digits[(uint8_t)bytes[i] & 0xf]);
	}
	buf_char(out, '"');
}

void json_bytes(struct buf *out, struct remarks *remarks, const struct path *path, const char *text, size_t size)
{
	size_t before = out->length;
	text_json(out, text, size);
	bool verbatim = out->length - before == size + strlen("\"\"");
	if (verbatim || utf8_is_valid(text, size))
		return;
	begin_remark(remarks, &remarks->bytes, path);
	json_hex_bytes(&remarks->bytes, text, size);
}

void json_address(struct buf *out, uint64_t address)
{
	buf_char(out, '"');
	buf_hex(out, address);
	buf_char(out, '"');
}

static void json_real(struct buf *out, double real, bool single)
{
	bool quoted = !isfinite(real);
	if (quoted)
		buf_char(out, '"');
	format_real(out, real, single);
	if (quoted)
		buf_char(out, '"');
	/* Most parsers take -0 for the integer 0. */
	if (real == 0 && signbit(real))
		buf_text(out, ".0");
}

static void json_parts(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                       const struct value *value)
{
	bool is_struct = field->shape->kind == SHAPE_STRUCT;
	size_t count = is_struct ? MIN(value->count, field->shape->count) : value->count;
	buf_char(out, is_struct ? '{' : '[');
	for (size_t i = 0; i < count; i++) {
		const struct field *part = &field->children[is_struct ? i : 0];
		if (i)
			buf_char(out, ',');
		if (is_struct)
			buf_text(out, part->label);
		json_value(out, remarks, &(struct path){ path, is_struct ? part->key : NULL, i }, part,
		           &value->children[i]);
	}
	buf_char(out, is_struct ? '}' : ']');
}

void json_value(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                const struct value *value)
{
	const struct shape *shape = field->shape;
	if (value->missing) {
		buf_text(out, "null");
		remarks_note(remarks, path, missing_note(value));
		return;
	}
	if (value->note)
		remarks_note(remarks, path, value->note);
	switch (shape->kind) {
	case SHAPE_ENUM:
	case SHAPE_SIGNED:
	case SHAPE_UNSIGNED:
		if (shape->kind == SHAPE_ENUM && value->text)
			json_bytes(out, remarks, path, value->text, enum_name_length(value));
		else
			format_integer(out, value_bits(value), shape_is_signed(shape));
		break;
	case SHAPE_BOOL:
		buf_text(out, value_bits(value) ? "true" : "false");
		break;
	case SHAPE_FLOAT:
		json_real(out, value->real, shape->size == sizeof(float));
		break;
	case SHAPE_POINTER:
		json_address(out, value->low);
		break;
	case SHAPE_STRING:
		json_bytes(out, remarks, path, value->text, value->length);
		break;
	case SHAPE_STRUCT:
	case SHAPE_ARRAY:
		json_parts(out, remarks, path, field, value);
		break;
	}
}

void json_totals(struct buf *out, const struct run_totals *totals)
{
	buf_printf(out, ",\"hits\":%" PRIu64 ",\"lost\":%" PRIu64, totals->hits, totals->lost);
	buf_printf(out, ",\"filtered\":%" PRIu64 ",\"unjudged\":%" PRIu64 ",\"unpaired\":%" PRIu64, totals->filtered,
	           totals->unjudged, totals->unpaired);
	if (totals->samples || totals->lost_samples)
		buf_printf(out, ",\"samples\":%" PRIu64 ",\"lost_samples\":%" PRIu64, totals->samples,
		           totals->lost_samples);
	if (totals->has_exit)
		buf_printf(out, ",\"exit\":%d", totals->exit);
	if (totals->has_exit && totals->signal)
		buf_printf(out, ",\"signal\":%d", totals->signal);
}
