#include "output/encoding/schema.h"

#include "base/json_writer.h"
#include "base/map.h"
#include "base/text.h"

const char *const hit_kind_names[] = {
	[HIT_PROBE] = "hit", [HIT_CALL] = "call", [HIT_SAMPLE] = "sample", [HIT_SPAN] = "span"
};

const char *const shape_kind_names[] = {
	[SHAPE_SIGNED] = "signed", [SHAPE_UNSIGNED] = "unsigned", [SHAPE_BOOL] = "bool",      [SHAPE_FLOAT] = "float",
	[SHAPE_ENUM] = "enum",     [SHAPE_POINTER] = "pointer",   [SHAPE_STRING] = "string",  [SHAPE_STRUCT] = "struct",
	[SHAPE_ARRAY] = "array",   [SHAPE_TUPLE] = "tuple",       [SHAPE_VARIANT] = "tagged", [SHAPE_CHOICE] = "choice",
	[SHAPE_LINK] = "link",
};

const char *const shape_style_names[] = {
	[STYLE_MAP] = "map",
	[STYLE_FIELDS] = "fields",
	[STYLE_RESULTS] = "results",
	[STYLE_INTERFACE] = "interface",
};

/* A class and its base can both have a member x; the second becomes x#2, or x#2#2 if that is taken too. */
static const char *unique_key(struct arena *arena, struct map *uses, const char *name)
{
	AUTO_BUF struct buf key = { 0 };
	utf8_repair(&key, name, name ? strlen(name) : 0);
	for (;;) {
		const char *text = buf_string(&key);
		size_t *count = map_enter(arena, uses, TEXT_KEY(text), sizeof(*count), NULL);
		if (++*count == 1)
			return arena_strdup(arena, text);
		buf_printf(&key, "#%zu", *count);
	}
}

static const struct field *fields_new(struct arena *arena, const struct shape *const *shapes, size_t count);

static struct field field_of(struct arena *arena, const struct shape *shape, const char *key)
{
	AUTO_BUF struct buf label = { 0 };
	json_put_key(&label, key);
	struct field field = { shape,
		               key,
		               arena_strdup(arena, buf_string(&label)),
		               fields_new(arena, shape->children, shape->count),
		               .has_views = shape->view != NULL,
		               .has_links = shape->kind == SHAPE_LINK };
	if (shape->view) {
		struct field view = field_of(arena, shape->view, key);
		field.view = arena_copy(arena, &view, sizeof(view));
		field.has_links |= view.has_links;
	}
	for (size_t i = 0; i < shape->count; i++) {
		field.has_views |= field.children[i].has_views;
		field.has_links |= field.children[i].has_links;
	}
	return field;
}

const struct field *field_new(struct arena *arena, const struct shape *shape)
{
	return fields_new(arena, &shape, 1);
}

static const struct field *fields_new(struct arena *arena, const struct shape *const *shapes, size_t count)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct map uses = { 0 };
	struct field *fields = ARENA_ARRAY(arena, struct field, count);
	for (size_t i = 0; i < count; i++)
		fields[i] =
			field_of(arena, shapes[i], arena_strdup(arena, unique_key(&scratch, &uses, shapes[i]->name)));
	return fields;
}

void site_fields_add(struct arena *arena, site_fields_list *list, const struct site_info *site)
{
	struct site_fields fields = { site, fields_new(arena, site->args, site->arg_count), NULL, false };
	for (size_t i = 0; i < site->arg_count; i++)
		fields.has_views |= fields.args[i].has_views;
	if (site->retval) {
		struct field retval = field_of(arena, site->retval, "retval");
		fields.retval = arena_copy(arena, &retval, sizeof(retval));
		fields.has_views |= retval.has_views;
	}
	PUSH(arena, list, fields);
}

static bool any_has_views(const struct shape *const *shapes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (shapes[i]->view || any_has_views(shapes[i]->children, shapes[i]->count))
			return true;
	return false;
}

static bool site_has_views(const struct site_info *site)
{
	return any_has_views(site->args, site->arg_count) || any_has_views(&site->retval, site->retval != NULL);
}

bool record_has_key(const struct hit *hit, const char *key)
{
	return (hit->site->retval && same_text(key, "retval")) ||
	       (site_lasts(hit->site) && same_text(key, "duration_ns")) ||
	       ((hit->stack || hit->stack_note) && same_text(key, "stack")) ||
	       (same_text(key, "views") && site_has_views(hit->site));
}

struct path path_of_view(const struct site_fields *fields, const struct field *field)
{
	static const struct path views = { .key = "views" };
	bool clashes = fields->retval && field != fields->retval && fields->retval->has_views &&
	               same_text(field->key, "retval");
	return (struct path){ .parent = &views, .key = clashes ? "args.retval" : field->key };
}

void path_format(struct buf *out, const struct path *path)
{
	if (path->parent)
		path_format(out, path->parent);
	if (path->key) {
		if (path->parent)
			buf_char(out, '.');
		buf_text(out, path->key);
	} else {
		buf_char(out, '[');
		buf_unsigned(out, path->index);
		buf_char(out, ']');
	}
}
