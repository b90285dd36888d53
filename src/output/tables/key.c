#include "output/tables/key.h"

#include <stdio.h>

#include "base/text.h"
#include "output/encoding/format.h"

static const struct shape text_shape = { .kind = SHAPE_STRING };
static const struct shape id_shape = { .kind = SHAPE_SIGNED, .size = 4 };
static const struct shape duration_shape = { .kind = SHAPE_UNSIGNED, .size = 8 };

static const struct shape *const frame_shapes[] = { &text_shape };
static const struct shape stack_shape = { .kind = SHAPE_ARRAY, .children = frame_shapes, .count = 1 };
static const struct field frame_field = { .shape = &text_shape };

static const struct field built_in[] = {
	[KEY_PROBE] = { .shape = &text_shape, .key = "probe" },
	[KEY_FUNC] = { .shape = &text_shape, .key = "func" },
	[KEY_COMM] = { .shape = &text_shape, .key = "comm" },
	[KEY_PID] = { .shape = &id_shape, .key = "pid" },
	[KEY_TID] = { .shape = &id_shape, .key = "tid" },
	[KEY_DSO] = { .shape = &text_shape, .key = "dso" },
	[KEY_SYMBOL] = { .shape = &text_shape, .key = "symbol" },
	[KEY_DURATION] = { .shape = &duration_shape, .key = "duration" },
	[KEY_CALLER] = { .shape = &text_shape, .key = "caller" },
	[KEY_STACK] = { .shape = &stack_shape, .key = "stack", .children = &frame_field },
	[KEY_CPU] = { .shape = &id_shape, .key = "cpu" },
	[KEY_HOST] = { .shape = &text_shape, .key = "host" },
	[KEY_LINE] = { .shape = &text_shape, .key = "line" },
	[KEY_WHY] = { .shape = &text_shape, .key = "why" },
};

/* Room for the value of `caller`, `stack` or `line`, which each hit uses anew. */
struct frame_names {
	struct arena *arena;
	VEC(struct value) values;
	VEC(char) text;
};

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

struct error *unknown_key_error(const site_fields_list *sites, const char *name)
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

const char *key_kind_name(enum key_kind kind)
{
	return built_in[kind].key;
}

struct key key_named(const char *name)
{
	for (size_t kind = 0; kind < COUNT_OF(built_in); kind++)
		if (same_text(name + (*name == '$'), built_in[kind].key))
			return (struct key){ .name = name, .kind = (enum key_kind)kind };
	return (struct key){ .name = name, .kind = KEY_VALUE };
}

bool sites_record(const site_fields_list *sites, size_t first, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct key_route route = { 0 };
	for (size_t i = first; i < sites->count && !route.field; i++)
		route_find(&arena, &sites->items[i], name, &route);
	return route.field != NULL;
}

/* A column has one meaning, so only the first sites can give it another. */
static void yield_to_value(struct key *key, const site_fields_list *sites)
{
	bool yields = key->kind != KEY_VALUE && (key->kind >= KEY_CALLER || *key->name == '$');
	if (!yields || !sites_record(sites, key->routes.count, key->name))
		return;
	if (key->routes.count)
		key->hides_value = true;
	else
		key->kind = KEY_VALUE;
}

void key_update(struct arena *arena, struct key *key, const site_fields_list *sites)
{
	yield_to_value(key, sites);
	if ((key->kind == KEY_CALLER || key->kind == KEY_STACK || key->kind == KEY_LINE) && !key->frame_names) {
		key->frame_names = ARENA_NEW(arena, struct frame_names);
		key->frame_names->arena = arena;
	}
	while (key->routes.count < sites->count) {
		const struct site_fields *fields = &sites->items[key->routes.count];
		struct key_route route = { 0 };
		if (key->kind == KEY_VALUE)
			route_find(arena, fields, key->name, &route);
		else if (key->kind != KEY_DURATION || site_lasts(fields->site))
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
		return error_hint(
			error_usage("no probe records a duration"),
			"only calls and spans have one: write the probe as 'FUNC()'. An argument of that name is "
			"args.duration");
	return key->kind == KEY_VALUE ? unknown_key_error(sites, key->name) : NULL;
}

const struct shape *key_number_shape(const struct key *key, size_t site)
{
	const struct field *field = key->routes.items[site].field;
	return field && histogram_takes(field->shape) ? field->shape : NULL;
}

enum histogram_unit key_unit(const struct key *key, const struct shape *shape)
{
	if (key->kind == KEY_DURATION)
		return UNIT_NANOSECONDS;
	if (shape->kind != SHAPE_FLOAT)
		return UNIT_INTEGER;
	return shape->size == sizeof(float) ? UNIT_FLOAT : UNIT_DOUBLE;
}

struct error *key_check_number(const struct key *key, const site_fields_list *sites, const char *option)
{
	for (size_t i = 0; i < key->routes.count; i++)
		if (key_number_shape(key, i))
			return NULL;
	TRY(key_check(key, sites));
	return error_hint(error_usage("%s needs a number, and '%s' is not one", option, key->name),
	                  "'--sort %s' counts each of its values", key->name);
}

bool key_is_lacking(const struct key *key, const struct hit *hit)
{
	if (key->kind == KEY_CPU)
		return !hit->has_cpu;
	return (key->kind == KEY_CALLER || key->kind == KEY_STACK) && !hit->stack && !hit->stack_note;
}

struct error *key_lacking_error(const struct key *key)
{
	if (key->kind == KEY_CPU)
		return error_hint(error_usage("the key '%s' needs each hit's CPU, and none was recorded", key->name),
		                  "under ptrace, put $cpu among the probe's arguments");
	return error_hint(error_usage("the key '%s' needs stacks, and none were recorded", key->name),
	                  "make the recording with -g");
}

/* Returns the length. */
static size_t add_text(struct frame_names *names, const char *text)
{
	for (const char *at = text; *at; at++)
		PUSH(names->arena, &names->text, *at);
	return strlen(text);
}

static const struct value *name_frames(struct frame_names *names, const struct stack_frame *frames, size_t count)
{
	names->values.count = names->text.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct value name = { .shape = &text_shape, .text = frames[i].symbol };
		if (name.text) {
			name.length = strlen(name.text);
		} else {
			AUTO_BUF struct buf place = { 0 };
			format_nameless_code(&place, &frames[i]);
			name.length = add_text(names, buf_string(&place));
			PUSH(names->arena, &names->text, '\0');
		}
		PUSH(names->arena, &names->values, name);
	}
	const char *text = names->text.items; /* only now does it stay where it is */
	FOR_EACH(name, &names->values) {
		if (!name->text) {
			name->text = text;
			text += name->length + 1;
		}
	}
	return names->values.items;
}

static const struct value *stack_value(const struct key *key, const struct hit *hit, struct value *storage)
{
	size_t caller = 1;
	/* A sample is of the function that has the code, and not of what is inlined there. */
	while (hit->where && caller <= hit->stack_depth && hit->stack[caller - 1].inlined)
		caller++;
	if (key->kind == KEY_CALLER && hit->stack_depth <= caller)
		return value_absent(storage, hit->stack_note ? hit->stack_note : NOTE_UNREACHABLE ": it has no caller");
	if (key->kind == KEY_CALLER)
		return name_frames(key->frame_names, &hit->stack[caller], 1);
	storage->children = name_frames(key->frame_names, hit->stack, hit->stack_depth);
	storage->count = hit->stack_depth;
	storage->note = hit->stack_note;
	return storage;
}

static const struct value *line_value(struct frame_names *names, const struct hit *hit, struct value *storage)
{
	const char *file = hit->where ? hit->where->file : hit->site->file;
	unsigned line = hit->where ? hit->where->line : hit->site->line;
	if (!file || !line)
		return value_absent(storage, "unknown");
	char number[sizeof(":4294967295")];
	snprintf(number, sizeof(number), ":%u", line);
	names->text.count = 0;
	storage->length = add_text(names, base_name(file));
	storage->length += add_text(names, number);
	PUSH(names->arena, &names->text, '\0');
	storage->text = names->text.items;
	return storage;
}

static const struct value *id_value(int64_t id, struct value *storage)
{
	storage->low = (uint64_t)id;
	storage->high = id < 0 ? UINT64_MAX : 0;
	return storage;
}

static const char *text_of(const struct key *key, const struct hit *hit)
{
	switch (key->kind) {
	case KEY_PROBE:
		return hit->site->probe;
	case KEY_COMM:
		return hit->comm;
	case KEY_DSO:
		return hit->where ? hit->where->dso : hit->site->dso;
	case KEY_HOST:
		return hit->site->host ? hit->site->host : key->host;
	case KEY_WHY:
		return hit->why_unfinished ? hit->why_unfinished : "";
	default:
		return hit->where ? hit->where->symbol : hit->site->func;
	}
}

const struct value *key_value(const struct key *key, const struct hit *hit, struct value *storage)
{
	const struct key_route *route = &key->routes.items[hit->site->index];
	*storage = (struct value){ .shape = route->field->shape };
	if (key_is_lacking(key, hit))
		return value_absent(storage, NOTE_UNREACHABLE ": it was not recorded");
	switch (key->kind) {
	case KEY_VALUE:
		return route_value(route, hit, storage);
	case KEY_DURATION:
		storage->low = hit->duration_ns;
		return hit->has_duration ? storage : value_absent(storage, NOTE_NO_DURATION);
	case KEY_PID:
		return id_value(hit->pid, storage);
	case KEY_TID:
		return id_value(hit->tid, storage);
	case KEY_CPU:
		return id_value(hit->cpu, storage);
	case KEY_LINE:
		return line_value(key->frame_names, hit, storage);
	case KEY_CALLER:
	case KEY_STACK:
		return stack_value(key, hit, storage);
	default:
		storage->text = text_of(key, hit);
		storage->length = storage->text ? strlen(storage->text) : 0;
		return storage->text ? storage : value_absent(storage, "unknown");
	}
}

string_list key_names_split(struct arena *arena, const char *text)
{
	string_list names = { 0 };
	for (char *rest = arena_strdup(arena, text), *name; (name = strsep(&rest, ","));) {
		name += strspn(name, " ");
		for (size_t length = strlen(name); length && name[length - 1] == ' ';)
			name[--length] = '\0';
		PUSH(arena, &names, name);
	}
	return names;
}
