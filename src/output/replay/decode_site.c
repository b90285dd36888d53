#include "output/replay/decode_site.h"

#include <limits.h>

#include "output/encoding/schema.h"

static const char *decode_kind(struct decoder *decoder, const struct json *json)
{
	return json_string(decode_required(decoder, json, "kind", JSON_STRING));
}

static enum shape_kind decode_shape_kind(struct decoder *decoder, const struct json *json)
{
	const char *name = decode_kind(decoder, json);
	for (size_t kind = 0; kind < COUNT_OF(shape_kind_names); kind++)
		if (same_text(name, shape_kind_names[kind]))
			return (enum shape_kind)kind;
	return SHAPE_UNKNOWN;
}

static enum hit_kind decode_hit_kind(struct decoder *decoder, const struct json *json)
{
	const char *name = decode_kind(decoder, json);
	for (size_t kind = 0; kind < COUNT_OF(hit_kind_names); kind++)
		if (same_text(name, hit_kind_names[kind]))
			return (enum hit_kind)kind;
	decoder_fail(decoder, "this probectl does not know the kind '%.40s'", name ? name : "");
	return HIT_PROBE;
}

/* One that a newer probectl has added only changes the text. */
static enum shape_style decode_style(struct decoder *decoder, const struct json *json)
{
	const char *name = decode_text(decoder, json, "style");
	for (size_t style = 0; style < COUNT_OF(shape_style_names); style++)
		if (same_text(name, shape_style_names[style]))
			return (enum shape_style)style;
	return STYLE_PLAIN;
}

static const struct shape *const *decode_shapes(struct decoder *decoder, const struct json *list, struct arena *arena,
                                                size_t *count)
{
	*count = json_element_count(list);
	const struct shape **shapes = ARENA_ARRAY(arena, const struct shape *, *count);
	for (size_t i = 0; i < *count && !decoder->problem; i++)
		shapes[i] = decode_shape(decoder, &list->children[i], arena);
	return shapes;
}

const struct shape *decode_shape(struct decoder *decoder, const struct json *json, struct arena *arena)
{
	struct shape *shape = ARENA_NEW(arena, struct shape);
	shape->kind = decode_shape_kind(decoder, json);
	shape->name = arena_strdup(arena, decode_text(decoder, json, "name"));
	shape->type = arena_strdup(arena, decode_text(decoder, json, "type"));
	if (decoder->problem)
		return shape;
	shape->is_in_place = json_is_true(json_member(json, "in_place"));
	if (shape->kind == SHAPE_UNKNOWN) {
		/* Its other keys may mean anything. */
		shape->json = decode_as_json(decoder, json, arena);
		return shape;
	}
	shape->size = (unsigned)decode_count(decoder, json, "size", UINT_MAX);
	shape->is_signed = decode_flag(decoder, json, "signed");
	shape->hex = decode_flag(decoder, json, "hex");
	shape->character = decode_flag(decoder, json, "character");
	shape->is_optional = decode_flag(decoder, json, "optional");
	shape->is_bare = decode_flag(decoder, json, "bare");
	shape->style = decode_style(decoder, json);
	shape->empty_word = arena_strdup(arena, decode_text(decoder, json, "empty"));
	shape->tag_key = arena_strdup(arena, decode_text(decoder, json, "tag"));
	shape->link = arena_strdup(arena, decode_text(decoder, json, "link"));
	const struct json *view = decode_optional(decoder, json, "view", JSON_OBJECT);
	if (view)
		shape->view = decode_shape(decoder, view, arena);
	if (shape_has_members(shape)) {
		const struct json *members = decode_required(decoder, json, "members", JSON_ARRAY);
		shape->children = decode_shapes(decoder, members, arena, &shape->count);
	} else if (shape->kind == SHAPE_ARRAY) {
		const struct shape *element =
			decode_shape(decoder, decode_required(decoder, json, "element", JSON_OBJECT), arena);
		shape->children = arena_copy(arena, &element, sizeof(element));
		shape->count = 1;
	}
	return shape;
}

struct site_info *decode_site(struct decoder *decoder, const struct json *json, struct arena *arena)
{
	struct site_info *site = ARENA_NEW(arena, struct site_info);
	site->kind = decode_hit_kind(decoder, json);
	site->probe = arena_strdup(arena, json_string(decode_required(decoder, json, "probe", JSON_STRING)));
	site->spec = arena_strdup(arena, decode_text(decoder, json, "spec"));
	site->func = arena_strdup(arena, decode_text(decoder, json, "func"));
	site->dso = arena_strdup(arena, decode_text(decoder, json, "dso"));
	site->build_id = arena_strdup(arena, decode_text(decoder, json, "build_id"));
	site->file = arena_strdup(arena, decode_text(decoder, json, "file"));
	site->line = (unsigned)decode_count(decoder, json, "line", UINT_MAX);
	site->address = decode_address(decoder, json, "address");
	site->inlined = decode_flag(decoder, json, "inlined");
	site->shows_place = decode_flag(decoder, json, "shows_place");
	const struct json *args = decode_optional(decoder, json, "args", JSON_ARRAY);
	site->args = decode_shapes(decoder, args, arena, &site->arg_count);
	const struct json *retval = decode_optional(decoder, json, "retval", JSON_OBJECT);
	if (retval && site->kind == HIT_CALL)
		site->retval = decode_shape(decoder, retval, arena);
	return site;
}
