/*
 * JSON alone does not say what a value is: "0x10" may be a pointer, a string or an enum's name. The site's shapes do,
 * so each value is decoded by its shape. What JSON cannot hold is looked up by the value's path:
 *
 *	shape	struct v { pointer next; string s; }
 *	record	"args":{"v":{"next":null,"s":"a\ufffd"}},"notes":{"v.next":"fault"},"bytes":{"v.s":"61ff"}
 *	value	v={next=<fault>, s="a\xff"}
 *
 * `views` has an argument once more, with each view in place of its value. The two are walked side by side, and only
 * the views are taken from the second.
 */
#include "output/replay/decode_value.h"

#include <math.h>

#include "base/text.h"
#include "output/encoding/format.h"

#define NOTE_ABSENT NOTE_UNREACHABLE ": not in the recording"
#define NOTE_ROUNDED NOTE_UNREACHABLE ": rounded by a JSON tool"

static const char *path_text(struct body *body, const struct path *path)
{
	body->decoder->scratch.length = 0;
	path_format(&body->decoder->scratch, path);
	return buf_string(&body->decoder->scratch);
}

const char *note_at(struct body *body, const struct path *path)
{
	return body->notes ? decode_text(body->decoder, body->notes, path_text(body, path)) : NULL;
}

static bool decode_string(struct body *body, const struct path *path, const struct json *json, struct value *value)
{
	if (!json_is(json, JSON_STRING))
		return false;
	const struct json *original = body->bytes ? json_member(body->bytes, path_text(body, path)) : NULL;
	value->length = json->length;
	value->text = original ? json_to_bytes(&body->decoder->arena, original, &value->length) : json_string(json);
	return value->text != NULL;
}

/* Whether a tool that holds numbers as doubles may have changed this one. */
static bool may_be_rounded(const struct body *body, const struct json *json)
{
	return body->decoder->rounded && json_is(json, JSON_NUMBER) &&
	       fabs(strtod(json->text, NULL)) >= (double)(PRECISION_CHECK - 1);
}

static bool decode_integer(struct body *body, const struct json *json, struct value *value)
{
	if (may_be_rounded(body, json)) {
		value->missing = true;
		value->note = NOTE_ROUNDED;
		return true;
	}
	uint128 bits = 0;
	bool whole = json_to_integer(json, shape_is_signed(value->shape), &bits);
	value->low = (uint64_t)bits;
	value->high = (uint64_t)(bits >> 64);
	return whole;
}

static bool decode_real(const struct json *json, struct value *value)
{
	const char *word = json_string(json);
	if (json->type != JSON_NUMBER && !same_text(word, "nan") && !same_text(word, "inf") && !same_text(word, "-inf"))
		return false;
	/* Within a record, punctuation or a blank ends a number's text. */
	value->real = value->shape->size == sizeof(float) ? strtof(json->text, NULL) : strtod(json->text, NULL);
	return true;
}

/* In a view, null is a value like any other, which json_member would take for none. */
static const struct json *member_or_null(const struct json *object, const char *key)
{
	const struct json *member = json_member(object, key);
	for (size_t i = 0; !member && json_is(object, JSON_OBJECT) && i < object->count; i++)
		if (object->children[i].type == JSON_NULL && same_text(object->children[i].key, key))
			member = &object->children[i];
	return member;
}

static bool decode_struct(struct body *body, const struct path *path, const struct field *field,
                          const struct json *json, struct value *value)
{
	if (!json_is(json, JSON_OBJECT))
		return false;
	value->count = field->shape->count;
	if (value->note)
		value->count = MIN(value->count, json->count);
	else if (json->count < value->count)
		return false;
	struct value *members = ARENA_ARRAY(&body->decoder->arena, struct value, value->count);
	for (size_t i = 0; i < value->count; i++) {
		const struct field *member = &field->children[i];
		decode_value(body, &(struct path){ path, member->key, 0 }, member, member_or_null(json, member->key),
		             &members[i]);
	}
	value->children = members;
	return true;
}

static bool decode_array(struct body *body, const struct path *path, const struct field *field, const struct json *json,
                         struct value *value)
{
	bool is_tuple = field->shape->kind == SHAPE_TUPLE;
	if (!json_is(json, JSON_ARRAY) || (is_tuple && json->count != field->shape->count))
		return false;
	value->count = json->count;
	struct value *elements = ARENA_ARRAY(&body->decoder->arena, struct value, value->count);
	for (size_t i = 0; i < value->count; i++)
		decode_value(body, &(struct path){ path, NULL, i }, &field->children[is_tuple ? i : 0],
		             &json->children[i], &elements[i]);
	value->children = elements;
	return true;
}

static struct value *only_child(struct body *body, struct value *value)
{
	struct value *child = ARENA_NEW(&body->decoder->arena, struct value);
	value->children = child;
	value->count = 1;
	return child;
}

static bool decode_variant(struct body *body, const struct path *path, const struct field *field,
                           const struct json *json, struct value *value)
{
	const struct json *payload = json_is(json, JSON_OBJECT) && json->count == 1 ? json->children : NULL;
	for (size_t i = 0; i < field->shape->count; i++) {
		const struct field *variant = &field->children[i];
		if (!same_text(variant->key, payload ? payload->key : json_string(json)) ||
		    shape_is_unit_variant(variant->shape) != !payload)
			continue;
		value->low = i;
		struct value *child = only_child(body, value);
		child->shape = variant->shape;
		if (payload)
			decode_value(body, &(struct path){ path, variant->key, 0 }, variant, payload, child);
		return true;
	}
	return false;
}

/* The entry in `choices` for a choice or a link here, of that type; or NULL. If there is one, it steps into it. */
static const struct json *take_choice(struct body *body, const struct path *path, enum json_type type)
{
	if (!body->choices)
		return NULL;
	body->decoder->scratch.length = 0;
	struct choice_level outer = choice_enter(&body->level, path, &body->decoder->scratch);
	const struct json *choice = json_member(body->choices, buf_string(&body->decoder->scratch));
	if (json_is(choice, type))
		return choice;
	body->level = outer;
	return NULL;
}

static bool decode_choice(struct body *body, const struct path *path, const struct field *field,
                          const struct json *json, struct value *value)
{
	struct choice_level outer = body->level;
	const struct json *choice = take_choice(body, path, JSON_NUMBER);
	uint128 index = 0;
	bool is_known = choice && json_to_integer(choice, false, &index) && index < field->shape->count;
	*value = (struct value){ value->shape, .missing = !choice, .note = choice ? NULL : NOTE_ABSENT,
		                 .low = (uint64_t)index };
	if (is_known)
		decode_value(body, path, &field->children[index], json, only_child(body, value));
	body->level = outer;
	return is_known || !choice;
}

static const struct definition *definition_named(const struct decoder *decoder, const char *name)
{
	return name ? map_find(&decoder->definitions, TEXT_KEY(name)) : NULL;
}

/* One that lacks the tag's member is damaged: its value would be written without the way back to it. */
static const struct definition *definition_by_tag(struct decoder *decoder, const struct shape *link,
                                                  const struct json *json)
{
	const char *tag = link->tag_key ? json_string(json_member(json, link->tag_key)) : NULL;
	const struct definition *definition = definition_named(decoder, tag);
	if (!definition || definition->field->shape->kind != SHAPE_STRUCT)
		return definition;
	for (size_t i = 0; i < definition->field->shape->count; i++)
		if (same_text(definition->field->children[i].key, link->tag_key))
			return definition;
	return NULL;
}

/* Where the shape's record has been filtered out, the JSON stands for itself. */
static bool decode_link(struct body *body, const struct path *path, const struct shape *link, const struct json *json,
                        struct value *value)
{
	enum { MOST_LINKS = 64 };
	static const struct shape unknown = { .kind = SHAPE_UNKNOWN };
	struct decoder *decoder = body->decoder;
	const struct definition *first = definition_by_tag(decoder, link, json);
	first = first ? first : definition_named(decoder, link->link);
	struct choice_level outer = body->level;
	const struct json *namesake = take_choice(body, path, JSON_STRING);
	const struct definition *definition = namesake ? definition_named(decoder, json_string(namesake)) : first;
	struct value *child = only_child(body, value);
	value->note = NULL; /* it is the child's */
	if (definition && body->links < MOST_LINKS) {
		body->links++;
		decode_value(body, path, definition->field, json, child);
		body->links--;
		value->text = decoder->problem ? NULL : (first ? first : definition)->name;
		decoder->problem = NULL;
	}
	body->level = outer;
	if (!value->text)
		decode_value(body, path, &(struct field){ .shape = &unknown }, json, child);
	return true;
}

/* What a walk through a value of unknown shape finds. */
struct findings {
	size_t path_length;               /* of the value's own */
	const struct value_remark **last; /* where the next remark is linked */
	bool is_rounded;
};

static void keep_remark(struct body *body, const struct path *path, bool is_bytes, struct findings *findings)
{
	const struct json *remarks = is_bytes ? body->bytes : body->notes;
	if (!remarks)
		return;
	const char *whole_path = path_text(body, path), *text = json_string(json_member(remarks, whole_path));
	if (!text)
		return;
	struct arena *arena = &body->decoder->arena;
	struct value_remark *remark = ARENA_NEW(arena, struct value_remark);
	*remark =
		(struct value_remark){ arena_strdup(arena, whole_path + findings->path_length), text, is_bytes, NULL };
	*findings->last = remark;
	findings->last = &remark->next;
}

/* As it will be written, which is how a path has it. */
static const char *valid_key(struct decoder *decoder, const struct json *member)
{
	decoder->scratch.length = 0;
	utf8_repair(&decoder->scratch, member->key, member->key_length);
	return arena_strdup(&decoder->arena, buf_string(&decoder->scratch));
}

static void walk_unknown(struct body *body, const struct path *path, const struct json *json, struct findings *findings)
{
	keep_remark(body, path, false, findings);
	keep_remark(body, path, true, findings);
	findings->is_rounded |= may_be_rounded(body, json);
	for (size_t i = 0; i < json->count; i++) {
		const struct json *child = &json->children[i];
		const char *key = json->type == JSON_OBJECT ? valid_key(body->decoder, child) : NULL;
		walk_unknown(body, &(struct path){ path, key, i }, child, findings);
	}
}

/* The notes on its parts go with it: without them, a string that was cut would pass for a whole one. */
static void decode_unknown(struct body *body, const struct path *path, const struct json *json, struct value *value)
{
	struct findings findings = { strlen(path_text(body, path)), &value->remarks, false };
	walk_unknown(body, path, json, &findings);
	value->text = decode_as_json(body->decoder, json, &body->decoder->arena);
	value->length = strlen(value->text);
	value->missing = findings.is_rounded;
	value->note = findings.is_rounded ? NOTE_ROUNDED : NULL;
}

static bool decode_present(struct body *body, const struct path *path, const struct field *field,
                           const struct json *json, struct value *value)
{
	switch (field->shape->kind) {
	case SHAPE_SIGNED:
	case SHAPE_UNSIGNED:
		return decode_integer(body, json, value);
	case SHAPE_ENUM:
		return json->type == JSON_NUMBER ? decode_integer(body, json, value)
		                                 : decode_string(body, path, json, value);
	case SHAPE_BOOL:
		value->low = (uint64_t)json_is_true(json);
		return json_is(json, JSON_BOOLEAN);
	case SHAPE_FLOAT:
		return decode_real(json, value);
	case SHAPE_POINTER:
		return json_to_address(json, &value->low);
	case SHAPE_STRING:
		return decode_string(body, path, json, value);
	case SHAPE_STRUCT:
		return decode_struct(body, path, field, json, value);
	case SHAPE_ARRAY:
	case SHAPE_TUPLE:
		return decode_array(body, path, field, json, value);
	case SHAPE_VARIANT:
		return decode_variant(body, path, field, json, value);
	case SHAPE_CHOICE:
		return decode_choice(body, path, field, json, value);
	case SHAPE_LINK:
		return decode_link(body, path, field->shape, json, value);
	case SHAPE_UNKNOWN:
		decode_unknown(body, path, json, value);
		return true;
	}
	return false;
}

/* Where a number has no name, `views` has it as `args` does. */
static bool is_view(const struct field *field, const struct json *json)
{
	uint64_t address;
	if (!field->view || !field->view->shape->is_optional)
		return field->view != NULL;
	return !json_is(json, JSON_NUMBER) && !(field->shape->kind == SHAPE_POINTER && json_to_address(json, &address));
}

static void decode_view(struct body *body, const struct path *path, const struct field *field, const struct json *json,
                        struct value *value)
{
	struct value *view = ARENA_NEW(&body->decoder->arena, struct value);
	decode_value(body, path, field->view, json, view);
	value->view = view;
}

void decode_value(struct body *body, const struct path *path, const struct field *field, const struct json *json,
                  struct value *value)
{
	if (body->decoder->problem)
		return;
	const char *text = note_at(body, path);
	*value = (struct value){
		.shape = field->shape,
	};
	if (!json || json->type == JSON_NULL) {
		value->is_null = (body->is_in_views || field->shape->empty_word) && json && !text;
		value->missing = !value->is_null;
		value->note = text || value->is_null ? text : NOTE_ABSENT;
		return;
	}
	if (body->is_in_views && is_view(field, json)) {
		if (!field->view->shape->is_in_place)
			decoder_fail(body->decoder, "the view within '%.100s' is not \"in_place\"",
			             path_text(body, path));
		decode_view(body, path, field, json, value);
		return;
	}
	if (text && starts_with(text, NOTE_TRUNCATED))
		value->note = text;
	if (!decode_present(body, path, field, json, value))
		decoder_fail(body->decoder, "'%.100s' is not the %s value that the start record describes",
		             path_text(body, path), shape_kind_names[field->shape->kind]);
}

/* Gives a value that has been decoded the views that `json` has for it. */
static void add_views(struct body *body, const struct path *path, const struct field *field, const struct json *json,
                      struct value *value)
{
	bool stands_alone = field->view && field->view->shape->style == STYLE_RESULTS;
	if (!json || !field->has_views || (value->missing && !stands_alone) || body->decoder->problem)
		return;
	if (is_view(field, json)) {
		decode_view(body, path, field, json, value);
		return;
	}
	struct value *parts = (struct value *)value->children; /* the decoder's own */
	for (size_t i = 0; i < value->count; i++) {
		if (field->shape->kind == SHAPE_STRUCT || field->shape->kind == SHAPE_VARIANT) {
			const struct field *member =
				&field->children[field->shape->kind == SHAPE_STRUCT ? i : value->low];
			add_views(body, &(struct path){ path, member->key, 0 }, member,
			          member_or_null(json, member->key), &parts[i]);
		} else if (field->shape->kind != SHAPE_CHOICE && i < json_element_count(json)) {
			add_views(body, &(struct path){ path, NULL, i },
			          &field->children[field->shape->kind == SHAPE_TUPLE ? i : 0], &json->children[i],
			          &parts[i]);
		}
	}
}

void decode_views(const struct body *body, const struct site_fields *fields, const struct field *field,
                  struct value *value)
{
	if (!field->has_views)
		return;
	struct body in_views = *body;
	in_views.is_in_views = true;
	const struct json *views = decode_optional(body->decoder, body->decoder->record, "views", JSON_OBJECT);
	struct path path = path_of_view(fields, field);
	add_views(&in_views, &path, field, member_or_null(views, path.key), value);
}
