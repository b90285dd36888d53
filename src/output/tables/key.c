#include "output/tables/key.h"

#include <ctype.h>

#include "base/text.h"

static const struct shape text_shape = { .kind = SHAPE_STRING };
static const struct shape id_shape = { .kind = SHAPE_SIGNED, .size = 4 };
static const struct shape duration_shape = { .kind = SHAPE_UNSIGNED, .size = 8 };

static const struct field built_in[] = {
	[KEY_PROBE] = { .shape = &text_shape, .key = "probe" },
	[KEY_FUNC] = { .shape = &text_shape, .key = "func" },
	[KEY_COMM] = { .shape = &text_shape, .key = "comm" },
	[KEY_PID] = { .shape = &id_shape, .key = "pid" },
	[KEY_TID] = { .shape = &id_shape, .key = "tid" },
	[KEY_DSO] = { .shape = &text_shape, .key = "dso" },
	[KEY_SYMBOL] = { .shape = &text_shape, .key = "symbol" },
	[KEY_DURATION] = { .shape = &duration_shape, .key = "duration" },
};

/* The text after `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static bool follow(struct arena *arena, const struct field *field, const char *path, struct key_route *route);

/* A view that every hit has stands for the value: one in its place, and a string or a container behind a pointer. */
static bool follow_view(struct arena *arena, const struct field *field, const char *path, struct key_route *route)
{
	const struct shape *view = field->view ? field->view->shape : NULL;
	if (!view || view->is_optional ||
	    (!*path && !view->is_in_place && view->kind != SHAPE_STRING && view->kind != SHAPE_ARRAY))
		return false;
	size_t depth = route->steps.count;
	PUSH(arena, &route->steps, INTO_VIEW);
	/* Of several results, `retval` is the first. */
	if (view->style == STYLE_RESULTS && *path != '[')
		path = arena_printf(arena, "[0]%s", path);
	if (follow(arena, field->view, path, route))
		return true;
	route->steps.count = depth;
	return false;
}

/* Follows ".member" and "[N]" to the end of `path`. Keys may hold dots themselves, so each member gets a try. */
static bool follow(struct arena *arena, const struct field *field, const char *path, struct key_route *route)
{
	if (!path)
		return false;
	if (!*path) {
		if (!follow_view(arena, field, path, route))
			route->field = field;
		return true;
	}
	size_t depth = route->steps.count;
	enum shape_kind kind = field->shape->kind;
	if ((kind == SHAPE_ARRAY || kind == SHAPE_TUPLE) && path[0] == '[' && isdigit((uint8_t)path[1])) {
		char *end;
		size_t index = strtoull(path + 1, &end, 10);
		PUSH(arena, &route->steps, MIN(index, INTO_VIEW - 1));
		if ((kind == SHAPE_ARRAY || index < field->shape->count) &&
		    follow(arena, &field->children[kind == SHAPE_ARRAY ? 0 : index], after(end, "]"), route))
			return true;
	}
	const char *member = path[0] == '.' ? path + 1 : after(path, "->");
	for (size_t i = 0; member && (kind == SHAPE_STRUCT || kind == SHAPE_VARIANT) && i < field->shape->count; i++) {
		route->steps.count = depth;
		PUSH(arena, &route->steps, i);
		if (follow(arena, &field->children[i], after(member, field->children[i].key), route))
			return true;
	}
	route->steps.count = depth;
	return follow_view(arena, field, path, route);
}

/* Leaves the route without a field if the site has no such value. */
static void find_route(struct arena *arena, const struct site_fields *fields, const char *name, struct key_route *route)
{
	if (fields->retval && follow(arena, fields->retval, after(name, "retval"), route)) {
		route->from_retval = true;
		return;
	}
	if (starts_with(name, "args."))
		name += strlen("args.");
	for (route->argument = 0; route->argument < fields->site->arg_count; route->argument++) {
		const struct field *field = &fields->args[route->argument];
		if (follow(arena, field, after(name, field->key), route))
			return;
	}
}

struct suggestions {
	struct arena arena;
	struct nearest nearest;
	string_list values; /* the first few */
	bool more;
};

static void suggest(struct suggestions *suggestions, const struct path *path, const struct field *field)
{
	AUTO_BUF struct buf text = { 0 };
	path_format(&text, path);
	nearest_offer(&suggestions->nearest, arena_strdup(&suggestions->arena, buf_string(&text)));
	bool has_names = field->shape->kind == SHAPE_STRUCT || field->shape->kind == SHAPE_VARIANT;
	for (size_t i = 0; i < field->shape->count && field->shape->kind != SHAPE_CHOICE; i++) {
		const struct field *part = &field->children[i];
		suggest(suggestions, &(struct path){ path, has_names ? part->key : NULL, i }, part);
	}
}

static void suggest_root(struct suggestions *suggestions, const struct path *parent, const struct field *field)
{
	enum { MOST_LISTED = 12 };
	suggest(suggestions, &(struct path){ .parent = parent, .key = field->key }, field);
	if (string_list_has(&suggestions->values, field->key))
		return;
	if (suggestions->values.count < MOST_LISTED)
		PUSH(&suggestions->arena, &suggestions->values, field->key);
	else
		suggestions->more = true;
}

static struct error *unknown_key(const site_fields_list *sites, const char *name)
{
	static const struct path args = { .key = "args" };
	struct suggestions suggestions = { .nearest.wanted = name };
	AUTO_BUF struct buf known = { 0 };
	FOR_EACH(fields, sites) {
		for (size_t i = 0; i < fields->site->arg_count; i++)
			suggest_root(&suggestions, starts_with(name, "args.") ? &args : NULL, &fields->args[i]);
		if (fields->retval)
			suggest_root(&suggestions, NULL, fields->retval);
	}
	for (size_t i = 0; i < COUNT_OF(built_in); i++) {
		nearest_offer(&suggestions.nearest, built_in[i].key);
		buf_printf(&known, "%s%s", i ? ", " : "", built_in[i].key);
	}
	for (size_t i = 0; i < suggestions.values.count; i++)
		buf_printf(&known, "%s%s", i ? ", " : ", and the recorded values: ", suggestions.values.items[i]);
	struct error *error = error_hint(error_usage("no probe records '%s'", name), "%sthe keys are %s%s",
	                                 nearest_question(&suggestions.arena, &suggestions.nearest), buf_string(&known),
	                                 suggestions.more ? ", ..." : "");
	arena_free(&suggestions.arena);
	return error;
}

struct key key_named(const char *name)
{
	for (size_t kind = 0; kind < COUNT_OF(built_in); kind++)
		if (same_text(name, built_in[kind].key))
			return (struct key){ .name = name, .kind = (enum key_kind)kind };
	return (struct key){ .name = name, .kind = KEY_VALUE };
}

void key_update(struct arena *arena, struct key *key, const site_fields_list *sites)
{
	while (key->routes.count < sites->count) {
		const struct site_fields *fields = &sites->items[key->routes.count];
		struct key_route route = { 0 };
		if (key->kind == KEY_VALUE)
			find_route(arena, fields, key->name, &route);
		else if (key->kind != KEY_DURATION || fields->site->kind == HIT_CALL)
			route.field = &built_in[key->kind];
		PUSH(arena, &key->routes, route);
	}
}

struct error *key_check(const struct key *key, const site_fields_list *sites)
{
	FOR_EACH(route, &key->routes)
		if (route->field)
			return NULL;
	if (key->kind == KEY_DURATION)
		return error_hint(error_usage("no probe records a duration"),
		                  "only calls have one: write the probe as 'FUNC()'. An argument of that name is "
		                  "args.duration");
	return key->kind == KEY_VALUE ? unknown_key(sites, key->name) : NULL;
}

static const struct value *absent(struct value *storage, const char *note)
{
	storage->missing = true;
	storage->note = note;
	return storage;
}

static const struct value *part_of(const struct key_route *route, const struct hit *hit, struct value *storage)
{
	const struct value *value = route->from_retval ? hit->retval : &hit->args[route->argument];
	const struct shape *shape = route->from_retval ? hit->site->retval : hit->site->args[route->argument];
	FOR_EACH(step, &route->steps) {
		if (value->missing && (*step != INTO_VIEW || !value->view))
			return value;
		if (value->is_null)
			return absent(storage, NOTE_UNREACHABLE ": it is empty");
		bool is_variant = *step != INTO_VIEW && shape->kind == SHAPE_VARIANT;
		if (is_variant && *step != value->low)
			return absent(storage, NOTE_UNREACHABLE ": it is another variant");
		size_t index = is_variant ? 0 : *step;
		if (*step == INTO_VIEW ? !value->view : index >= value->count)
			return absent(storage, NOTE_UNREACHABLE ": past the end of what was recorded");
		shape = *step == INTO_VIEW ? shape->view : shape_of_child(shape, value, index);
		value = *step == INTO_VIEW ? value->view : &value->children[index];
	}
	return value;
}

static const char *text_of(enum key_kind kind, const struct hit *hit)
{
	if (kind == KEY_PROBE)
		return hit->site->probe;
	if (kind == KEY_COMM)
		return hit->comm;
	if (kind == KEY_DSO)
		return hit->where ? hit->where->dso : hit->site->dso;
	return hit->where ? hit->where->symbol : hit->site->func;
}

const struct value *key_value(const struct key *key, const struct hit *hit, struct value *storage)
{
	const struct key_route *route = &key->routes.items[hit->site->index];
	*storage = (struct value){ .shape = route->field->shape };
	if (key->kind == KEY_VALUE)
		return part_of(route, hit, storage);
	if (key->kind == KEY_DURATION) {
		storage->low = hit->duration_ns;
		storage->missing = !hit->has_duration;
		storage->note = hit->has_duration ? NULL : NOTE_NO_DURATION;
	} else if (key->kind == KEY_PID || key->kind == KEY_TID) {
		int64_t id = key->kind == KEY_PID ? hit->pid : hit->tid;
		storage->low = (uint64_t)id;
		storage->high = id < 0 ? UINT64_MAX : 0;
	} else {
		storage->text = text_of(key->kind, hit);
		storage->length = storage->text ? strlen(storage->text) : 0;
		storage->missing = !storage->text;
		storage->note = storage->text ? NULL : "unknown";
	}
	return storage;
}
