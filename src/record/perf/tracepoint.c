#include "record/perf/tracepoint.h"

#include "tracefs/formats.h"

static const struct shape *shape_of(struct arena *arena, const struct event_field *field)
{
	static const struct shape name = { .kind = SHAPE_STRING, .is_optional = true, .is_bare = true };
	struct shape number = { .name = field->name,
		                .type = field->type,
		                .size = field->element_size ? field->element_size : field->size,
		                .is_signed = field->is_signed,
		                .view = field->names ? &name : NULL };
	number.kind = strchr(field->type, '*')         ? SHAPE_POINTER
	              : same_text(field->type, "bool") ? SHAPE_BOOL
	              : number.is_signed               ? SHAPE_SIGNED
	                                               : SHAPE_UNSIGNED;
	struct shape *shape = arena_copy(arena, &number, sizeof(number));
	if (field->is_text) {
		*shape = (struct shape){ .kind = SHAPE_STRING, .name = field->name, .type = field->type };
	} else if (field->element_size) {
		number.name = NULL;
		const struct shape *element = arena_copy(arena, &number, sizeof(number));
		*shape = (struct shape){ .kind = SHAPE_ARRAY,
			                 .name = field->name,
			                 .type = field->type,
			                 .children = arena_copy(arena, &element, sizeof(element)),
			                 .count = 1 };
	}
	return shape;
}

static void add_tracepoint(struct arena *arena, site_info_list *infos, const struct traced_event *event,
                           tracepoint_list *list)
{
	FOR_EACH(known, list)
		if ((*known)->event->id == event->id)
			return;
	struct tracepoint *tracepoint = ARENA_NEW(arena, struct tracepoint);
	const struct shape **shapes = ARENA_ARRAY(arena, const struct shape *, event->fields.count);
	*tracepoint = (struct tracepoint){
		.info = { .index = infos->count, .probe = event->name, .spec = event->name, .args = shapes },
		.event = event
	};
	FOR_EACH(field, &event->fields)
		shapes[tracepoint->info.arg_count++] = shape_of(arena, field);
	PUSH(arena, infos, &tracepoint->info);
	PUSH(arena, list, tracepoint);
}

struct error *tracepoints_find(struct arena *arena, site_info_list *infos, const char *pattern, tracepoint_list *list)
{
	traced_event_list events;
	TRY(event_formats_find(arena, pattern, &events));
	FOR_EACH(event, &events)
		add_tracepoint(arena, infos, event, list);
	return NULL;
}

static struct value number_at(const struct shape *shape, const uint8_t *bytes)
{
	struct value value = { .shape = shape, .low = read_number(bytes, shape->size) };
	if (shape->kind == SHAPE_SIGNED) {
		value.low = (uint64_t)sign_extend(value.low, shape->size * 8);
		value.high = (int64_t)value.low < 0 ? UINT64_MAX : 0;
	}
	return value;
}

static struct value decode_field(const struct event_field *field, const struct shape *shape, const uint8_t *raw,
                                 size_t raw_size, struct arena *arena)
{
	struct value missing = { .shape = shape, .missing = true, .note = NOTE_FAULT };
	size_t offset = field->offset, size = field->size;
	if (offset > raw_size || size > raw_size - offset)
		return missing;
	if (field->is_dynamic) {
		uint64_t word = read_number(raw + offset, 4);
		offset = (word & 0xffff) + (field->is_relative ? offset + size : 0);
		size = word >> 16;
		/* A string that could not be fetched has no length, not even for its NUL. */
		if (offset + size > raw_size || (size == 0 && shape->kind == SHAPE_STRING))
			return missing;
	} else if (size == 0) {
		size = raw_size - offset;
	}
	if (shape->kind == SHAPE_STRING)
		return (struct value){ .shape = shape,
			               .text = (const char *)raw + offset,
			               .length = strnlen((const char *)raw + offset, size) };
	if (shape->kind != SHAPE_ARRAY)
		return number_at(shape, raw + offset);
	size_t step = shape->children[0]->size, count = size / step;
	struct value *elements = ARENA_ARRAY(arena, struct value, count);
	for (size_t i = 0; i < count; i++)
		elements[i] = number_at(shape->children[0], raw + offset + i * step);
	return (struct value){ .shape = shape, .children = elements, .count = count };
}

static const struct value *name_of(const struct event_field *field, const struct value *number, struct arena *arena)
{
	struct value *view = ARENA_NEW(arena, struct value);
	view->shape = number->shape->view;
	struct rendering rendering = { .arena = arena, .parts = number, .count = 1, .data = field->names };
	return field_names_renderer.render(&rendering, view) ? view : NULL;
}

const struct value *tracepoint_decode(const struct tracepoint *tracepoint, const uint8_t *raw, size_t size,
                                      struct arena *arena)
{
	struct value *values = ARENA_ARRAY(arena, struct value, tracepoint->info.arg_count);
	for (size_t i = 0; i < tracepoint->info.arg_count; i++) {
		const struct event_field *field = &tracepoint->event->fields.items[i];
		values[i] = decode_field(field, tracepoint->info.args[i], raw, size, arena);
		if (field->names && !values[i].missing)
			values[i].view = name_of(field, &values[i], arena);
	}
	return values;
}
