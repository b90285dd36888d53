#include "output/tables/route.h"

#include <ctype.h>

/* The text after `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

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
	if (route_follow(arena, field->view, path, route))
		return true;
	route->steps.count = depth;
	return false;
}

/* Keys may hold dots themselves, so each member gets a try. */
bool route_follow(struct arena *arena, const struct field *field, const char *path, struct key_route *route)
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
		    route_follow(arena, &field->children[kind == SHAPE_ARRAY ? 0 : index], after(end, "]"), route))
			return true;
	}
	const char *member = path[0] == '.' ? path + 1 : after(path, "->");
	for (size_t i = 0; member && (kind == SHAPE_STRUCT || kind == SHAPE_VARIANT) && i < field->shape->count; i++) {
		route->steps.count = depth;
		PUSH(arena, &route->steps, i);
		if (route_follow(arena, &field->children[i], after(member, field->children[i].key), route))
			return true;
	}
	route->steps.count = depth;
	return follow_view(arena, field, path, route);
}

void route_find(struct arena *arena, const struct site_fields *fields, const char *name, struct key_route *route)
{
	if (fields->retval && route_follow(arena, fields->retval, after(name + (*name == '$'), "retval"), route)) {
		route->from_retval = true;
		return;
	}
	if (starts_with(name, "args."))
		name += strlen("args.");
	for (route->argument = 0; route->argument < fields->site->arg_count; route->argument++) {
		const struct field *field = &fields->args[route->argument];
		if (route_follow(arena, field, after(name, field->key), route))
			return;
	}
}

const struct value *value_absent(struct value *storage, const char *note)
{
	storage->missing = true;
	storage->note = note;
	return storage;
}

const struct value *route_walk(const struct key_route *route, const struct shape *shape, const struct value *value,
                               struct value *storage)
{
	FOR_EACH(step, &route->steps) {
		if (value->missing && (*step != INTO_VIEW || !value->view))
			return value;
		if (value->is_null)
			return value_absent(storage, NOTE_UNREACHABLE ": it is empty");
		bool is_variant = *step != INTO_VIEW && shape->kind == SHAPE_VARIANT;
		if (is_variant && *step != value->low)
			return value_absent(storage, NOTE_UNREACHABLE ": it is another variant");
		size_t index = is_variant ? 0 : *step;
		if (*step == INTO_VIEW ? !value->view : index >= value->count)
			return value_absent(storage, NOTE_UNREACHABLE ": past the end of what was recorded");
		shape = *step == INTO_VIEW ? shape->view : shape_of_child(shape, value, index);
		value = *step == INTO_VIEW ? value->view : &value->children[index];
	}
	return value;
}

const struct value *route_value(const struct key_route *route, const struct hit *hit, struct value *storage)
{
	if (!route->from_retval)
		return route_walk(route, hit->site->args[route->argument], &hit->args[route->argument], storage);
	if (hit->why_unfinished)
		return value_absent(storage, NOTE_UNFINISHED);
	return route_walk(route, hit->site->retval, hit->retval, storage);
}
