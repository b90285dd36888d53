#include "tracefs/formats.h"

#include <errno.h>
#include <glob.h>

#include "base/file.h"
#include "base/text.h"
#include "tracefs/format_names.h"
#include "tracefs/run_group.h"

static bool is_text(const struct tep_format_field *field)
{
	const char *type = field->type;
	return (field->flags & TEP_FIELD_IS_ARRAY) && strstr(type, "char") && !strstr(type, "unsigned") &&
	       !strchr(type, '*');
}

static bool is_word_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Probes write an array's bound in its type or in its name, and the library makes sense of neither. */
static unsigned element_size(const struct tep_format_field *field)
{
	if (!(field->flags & TEP_FIELD_IS_ARRAY) && is_word_size((unsigned)field->size))
		return 0;
	const char *type = field->type + (starts_with(field->type, "__data_loc ") ? strlen("__data_loc ") : 0);
	unsigned long bits = strchr("usx", type[0]) ? strtoul(type + 1, NULL, 10) : 0;
	unsigned size = bits ? (unsigned)bits / 8 : field->elementsize;
	return is_word_size(size) ? size : 1;
}

static struct event_field field_of(struct arena *arena, const struct tep_format_field *field)
{
	return (struct event_field){ .name = arena_strdup(arena, field->name),
		                     .type = arena_strdup(arena, field->type),
		                     .offset = (unsigned)field->offset,
		                     .size = (unsigned)field->size,
		                     .element_size = element_size(field),
		                     .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
		                     .is_text = is_text(field),
		                     .is_dynamic = (field->flags & TEP_FIELD_IS_DYNAMIC) && field->size == 4,
		                     .is_relative = field->flags & TEP_FIELD_IS_RELATIVE };
}

static void free_formats(struct tep_handle **formats)
{
	tep_free(*formats);
}

/* NULL if it cannot be done. */
static struct tep_event *parse(struct tep_handle *formats, const struct buf *text, const char *group)
{
	struct tep_event *event = NULL;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(formats, sizeof(long));
	return tep_parse_format(formats, &event, text->data, text->length, group) == 0 ? event : NULL;
}

/* libtraceevent stumbles over some print formats, so one is given to it only for its tables of names. */
static struct tep_event *parse_leniently(struct tep_handle *formats, struct buf *text, const char *group)
{
	char *rest = strstr(buf_string(text), "print fmt:");
	bool has_tables = rest && (strstr(rest, "__print_flags(") || strstr(rest, "__print_symbolic("));
	struct tep_event *event = has_tables ? parse(formats, text, group) : NULL;
	if (event)
		return event;
	text->length = rest ? (size_t)(rest - text->data) : text->length;
	buf_text(text, "print fmt: \"\"\n");
	return parse(formats, text, group);
}

struct error *event_format_read(struct arena *arena, const char *group, const char *name, struct traced_event *event)
{
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_BUF struct buf text = { 0 };
	TRY(file_read(tracefs_path(&scratch, arena_printf(&scratch, "events/%s/%s/format", group, name)), 1 << 20,
	              &text));
	CLEANUP(free_formats) struct tep_handle *formats = tep_alloc();
	const struct tep_event *parsed = parse_leniently(formats, &text, group);
	if (!parsed)
		return error_new("the format of %s:%s cannot be parsed", group, name);
	*event = (struct traced_event){ .name = arena_printf(arena, "%s:%s", group, name), .id = (uint64_t)parsed->id };
	for (const struct tep_format_field *each = parsed->format.fields; each; each = each->next) {
		if (starts_with(each->name, "__probe_"))
			continue;
		struct event_field field = field_of(arena, each);
		field.names = field.element_size ? NULL : format_names_of(arena, parsed, field.name);
		PUSH(arena, &event->fields, field);
	}
	return NULL;
}

static string_list events_matching(struct arena *arena, const char *pattern)
{
	string_list names = { 0 };
	const char *colon = strchr(pattern, ':'), *folder = tracefs_path(arena, "events/");
	glob_t found;
	if (!colon || strchr(pattern, '/') ||
	    glob(arena_printf(arena, "%s%.*s/%s/id", folder, (int)(colon - pattern), pattern, colon + 1), 0, NULL,
	         &found) != 0)
		return names;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = arena_strndup(arena, found.gl_pathv[i] + strlen(folder),
		                           strlen(found.gl_pathv[i]) - strlen(folder) - strlen("/id"));
		*strchr(name, '/') = ':';
		/* Holding another run's event would keep it from being removed. */
		if (!starts_with(name, RUN_GROUP_PREFIX) && !starts_with(name, "ftrace:"))
			PUSH(arena, &names, name);
	}
	globfree(&found);
	return names;
}

static struct error *no_such_event(const char *pattern)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct nearest nearest = { .wanted = pattern };
	string_list names = events_matching(&scratch, "*:*");
	FOR_EACH(name, &names)
		nearest_offer(&nearest, *name);
	return error_hint(error_new("no event '%s'", pattern), "%s\"probectl funcs '*:*'\" lists them all",
	                  nearest_question(&scratch, &nearest));
}

bool event_formats_exist(const char *pattern)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct error *error = tracefs_open(false);
	bool exist = !error && events_matching(&scratch, pattern).count;
	error_free(error);
	return exist;
}

struct error *event_formats_find(struct arena *arena, const char *pattern, traced_event_list *events)
{
	AUTO_ARENA struct arena scratch = { 0 };
	defined_list defined;
	TRY(tracefs_open(true));
	TRY(events_list(&scratch, &defined));
	string_list names = events_matching(&scratch, pattern);
	*events = (traced_event_list){ 0 };
	FOR_EACH(whole, &names) {
		const char *group = arena_strndup(&scratch, *whole, strcspn(*whole, ":")),
			   *name = strchr(*whole, ':') + 1;
		const struct defined_event *probe = events_find(&defined, group, name);
		struct traced_event event;
		struct error *error = event_format_read(arena, group, name, &event);
		if (error && (error->code == ENOENT || error->code == ENODEV)) { /* its tool has removed it since */
			error_free(error);
			continue;
		}
		TRY(error);
		event.in_kernel = !probe || probe->family == FAMILY_KPROBE;
		event.is_tracepoint = !probe;
		PUSH(arena, events, event);
	}
	return events->count ? NULL : no_such_event(pattern);
}
