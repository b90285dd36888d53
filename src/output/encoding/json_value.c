#include "output/encoding/json_value.h"

#include <math.h>

#include "output/encoding/format.h"

static void begin_remark(struct remarks *remarks, struct buf *members, const struct path *path,
                         const char *rest_of_path)
{
	remarks->path.length = 0;
	path_format(&remarks->path, path);
	buf_text(&remarks->path, rest_of_path);
	json_put_key(members, buf_string(&remarks->path));
}

void remarks_note(struct remarks *remarks, const struct path *path, const char *text)
{
	begin_remark(remarks, &remarks->notes, path, "");
	json_put_string(&remarks->notes, NULL, text);
}

static void move_members(struct buf *members, const char *key, struct buf *out)
{
	if (!members->length)
		return;
	json_open_object(out, key);
	json_put_raw(out, NULL, members->data, members->length);
	json_close_object(out);
	members->length = 0;
}

void remarks_finish(struct remarks *remarks, struct buf *out)
{
	move_members(&remarks->notes, "notes", out);
	move_members(&remarks->bytes, "bytes", out);
	move_members(&remarks->choices, "choices", out);
}

void remarks_free(struct remarks *remarks)
{
	buf_free(&remarks->notes);
	buf_free(&remarks->bytes);
	buf_free(&remarks->choices);
	buf_free(&remarks->path);
	arena_free(&remarks->arena);
	remarks->linked = (struct map){ 0 };
}

static void put_text(struct buf *out, struct remarks *remarks, const struct path *path, const char *text, size_t size)
{
	if (json_put_text(out, NULL, text, size))
		return;
	begin_remark(remarks, &remarks->bytes, path, "");
	json_put_hex_bytes(&remarks->bytes, NULL, text, size);
}

static void put_integer(struct buf *out, const struct shape *shape, const struct value *value)
{
	json_begin_value(out, NULL);
	format_integer(out, value_bits(value), shape_is_signed(shape));
}

static void put_real(struct buf *out, double real, bool single)
{
	bool quoted = !isfinite(real);
	json_begin_value(out, NULL);
	if (quoted)
		buf_char(out, '"');
	format_real(out, real, single);
	if (quoted)
		buf_char(out, '"');
	/* Most parsers take -0 for the integer 0. */
	if (real == 0 && signbit(real))
		buf_text(out, ".0");
}

static void put_struct(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                       const struct value *value, enum shown_views views)
{
	json_open_object(out, NULL);
	for (size_t i = 0; i < MIN(value->count, field->shape->count); i++) {
		const struct field *member = &field->children[i];
		json_put_field_key(out, member);
		json_put_value(out, remarks, &(struct path){ path, member->key, 0 }, member, &value->children[i],
		               views);
	}
	json_close_object(out);
}

static void put_array(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                      const struct value *value, enum shown_views views)
{
	json_open_array(out, NULL);
	for (size_t i = 0; i < value->count; i++)
		json_put_value(out, remarks, &(struct path){ path, NULL, i },
		               &field->children[field->shape->kind == SHAPE_TUPLE ? i : 0], &value->children[i], views);
	json_close_array(out);
}

static void put_variant(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *variant,
                        const struct value *payload, enum shown_views views)
{
	if (shape_is_unit_variant(variant->shape)) {
		json_put_string(out, NULL, variant->key);
		return;
	}
	json_open_object(out, NULL);
	json_put_field_key(out, variant);
	json_put_value(out, remarks, &(struct path){ path, variant->key, 0 }, variant, payload, views);
	json_close_object(out);
}

struct linked_shape *remarks_linked(struct remarks *remarks, const struct shape *shape)
{
	struct linked_shape *linked =
		MAP_ENTER(&remarks->arena, &remarks->linked, POINTER_KEY(shape), struct linked_shape);
	if (!linked->field)
		linked->field = field_new(&remarks->arena, shape);
	return linked;
}

struct choice_level choice_enter(struct choice_level *level, const struct path *path, struct buf *key)
{
	struct choice_level outer = *level;
	*level = (struct choice_level){ path, outer.path == path ? outer.outer_choices + 1 : 0 };
	path_format(key, path);
	for (unsigned i = 0; i < level->outer_choices; i++)
		buf_char(key, '|');
	return outer;
}

/* A link needs an entry in `choices` only if another shape had its name first. */
static void put_chosen(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                       const struct value *value, enum shown_views views)
{
	const struct linked_shape *linked =
		field->shape->kind == SHAPE_LINK ? remarks_linked(remarks, value->children->shape) : NULL;
	struct choice_level outer = remarks->level;
	if (remarks->keeps_choices && (!linked || (linked->name && !same_text(linked->name, value->text)))) {
		remarks->path.length = 0;
		choice_enter(&remarks->level, path, &remarks->path);
		if (linked)
			json_put_string(&remarks->choices, buf_string(&remarks->path), linked->name);
		else
			json_put_unsigned(&remarks->choices, buf_string(&remarks->path), value->low);
	}
	json_put_value(out, remarks, path, linked ? linked->field : &field->children[value->low], value->children,
	               views);
	remarks->level = outer;
}

static void put_unknown(struct buf *out, struct remarks *remarks, const struct path *path, const struct value *value)
{
	json_put_raw(out, NULL, value->text, value->length);
	for (const struct value_remark *remark = value->remarks; remark; remark = remark->next) {
		struct buf *members = remark->is_bytes ? &remarks->bytes : &remarks->notes;
		begin_remark(remarks, members, path, remark->path);
		json_put_string(members, NULL, remark->text);
	}
}

void json_put_value(struct buf *out, struct remarks *remarks, const struct path *path, const struct field *field,
                    const struct value *value, enum shown_views views)
{
	const struct shape *shape = field->shape;
	if (views != NO_VIEWS && field->view && value->view && (views == ALL_VIEWS || shape->view->is_in_place)) {
		json_put_value(out, remarks, path, field->view, value->view, views);
		return;
	}
	if (value->is_null) {
		json_put_null(out, NULL);
		return;
	}
	if (value->missing) {
		json_put_null(out, NULL);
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
			put_text(out, remarks, path, value->text, enum_name_length(value));
		else
			put_integer(out, shape, value);
		break;
	case SHAPE_BOOL:
		json_put_bool(out, NULL, value_bits(value) != 0);
		break;
	case SHAPE_FLOAT:
		put_real(out, value->real, shape->size == sizeof(float));
		break;
	case SHAPE_POINTER:
		json_put_address(out, NULL, value->low);
		break;
	case SHAPE_STRING:
		put_text(out, remarks, path, value->text, value->length);
		break;
	case SHAPE_STRUCT:
		put_struct(out, remarks, path, field, value, views);
		break;
	case SHAPE_ARRAY:
	case SHAPE_TUPLE:
		put_array(out, remarks, path, field, value, views);
		break;
	case SHAPE_VARIANT:
		put_variant(out, remarks, path, &field->children[value->low], value->children, views);
		break;
	case SHAPE_CHOICE:
	case SHAPE_LINK:
		put_chosen(out, remarks, path, field, value, views);
		break;
	case SHAPE_UNKNOWN:
		put_unknown(out, remarks, path, value);
		break;
	}
}

void json_put_totals(struct buf *out, const struct run_totals *totals)
{
	json_put_unsigned(out, "hits", totals->hits);
	json_put_unsigned(out, "lost", totals->lost);
	json_put_unsigned(out, "filtered", totals->filtered);
	json_put_unsigned(out, "unjudged", totals->unjudged);
	json_put_unsigned(out, "unpaired", totals->unpaired);
	if (totals->samples || totals->lost_samples) {
		json_put_unsigned(out, "samples", totals->samples);
		json_put_unsigned(out, "lost_samples", totals->lost_samples);
	}
	if (totals->has_exit)
		json_put_signed(out, "exit", totals->exit);
	if (totals->has_exit && totals->signal)
		json_put_signed(out, "signal", totals->signal);
}
