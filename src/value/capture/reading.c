#include "value/capture/reading.h"

#include "value/capture/callees.h"
#include "value/capture/viewing.h"

/* `own` serves where no subcaptures are shared. */
static struct builder begin(struct arena *arena, const struct reading_options *options, struct subcaptures *own)
{
	return (struct builder){ arena, options, options->subcaptures ? options->subcaptures : own,
		                 .most_parts = MAX_PARTS, .callees = ARENA_NEW(arena, callee_list) };
}

struct reading reading_missing(struct arena *arena, const char *name, const struct reason *reason)
{
	return missing_of_type(arena, name, NULL, reason);
}

void reading_set_view(struct arena *arena, struct reading *reading, const struct view *view, bool is_in_place,
                      const struct reading_options *options)
{
	struct builder builder = begin(arena, options, &(struct subcaptures){ 0 });
	set_view(&builder, reading, build_view(&builder, view), is_in_place);
	callees_finish(&builder);
}

void reading_set_results(struct arena *arena, struct reading *first, const object_list *results,
                         const struct reading_options *options)
{
	struct builder builder = begin(arena, options, &(struct subcaptures){ 0 });
	reading_list parts = { 0 };
	builder.is_in_view = true;
	FOR_EACH(result, results) {
		builder.parts = 0;
		PUSH(arena, &parts, build_value(&builder, NULL, *result));
	}
	struct reading all = group_of_parts(arena, SHAPE_TUPLE, NULL, NULL, parts);
	own_shape(arena, &all)->style = STYLE_RESULTS;
	set_view(&builder, first, all, true);
	callees_finish(&builder);
}

struct reading reading_of(struct arena *arena, const char *name, struct object object,
                          const struct reading_options *options)
{
	struct builder builder = begin(arena, options, &(struct subcaptures){ 0 });
	struct reading reading = build_value(&builder, name, object);
	callees_finish(&builder);
	return reading;
}

struct reading reading_of_string(struct arena *arena, const char *name, const struct location *location,
                                 const struct reading_options *options)
{
	return build_string(&(struct builder){ .arena = arena, .options = options }, name, NULL, location, NULL);
}

struct reading reading_of_elements(struct arena *arena, const char *name, const struct type *type,
                                   const object_list *elements, const struct expr *length,
                                   const struct reading_options *options)
{
	struct builder builder = begin(arena, options, &(struct subcaptures){ 0 });
	reading_list parts = { 0 };
	for (unsigned cost = 0; parts.count < elements->count && builder.parts + cost < MAX_PARTS;) {
		unsigned before = builder.parts;
		PUSH(arena, &parts, build_value(&builder, NULL, elements->items[parts.count]));
		cost = builder.parts - before;
	}
	callees_finish(&builder);
	struct reading array = group_of_parts(arena, SHAPE_ARRAY, name, type, parts);
	array.group.length = length;
	array.group.ends_by_itself = true;
	return array;
}

struct reading reading_of_comm(struct arena *arena, const char *name)
{
	return (struct reading){ .kind = READING_COMM, .shape = new_shape(arena, SHAPE_STRING, name, NULL) };
}

void reading_set_hex(struct arena *arena, struct reading *reading)
{
	struct shape *shape = arena_copy(arena, reading->shape, sizeof(*shape));
	reading->shape = shape;
	shape->hex = shape->kind == SHAPE_SIGNED || shape->kind == SHAPE_UNSIGNED;
	if (reading->kind != READING_GROUP || reading->group.is_optional)
		return;
	const struct shape **children = arena_copy(arena, shape->children, shape->count * sizeof(*children));
	shape->children = children;
	for (size_t i = 0; i < reading->group.parts.count; i++) {
		reading_set_hex(arena, &reading->group.parts.items[i]);
		if (i < shape->count)
			children[i] = reading->group.parts.items[i].shape;
	}
}

struct reading reading_rewrite(struct rewriter *rewriter, const struct reading *reading,
                               void (*before)(struct rewriter *rewriter, struct reading *part))
{
	struct reading copy = *reading;
	if (before)
		before(rewriter, &copy);
	if (copy.kind == READING_NUMBER) {
		copy.number.low = expr_rewrite(rewriter, copy.number.low);
		copy.number.high = expr_rewrite(rewriter, copy.number.high);
	} else if (reading_is_string(&copy)) {
		copy.string.address = expr_rewrite(rewriter, copy.string.address);
		copy.string.length = expr_rewrite(rewriter, copy.string.length);
		copy.string.room = expr_rewrite(rewriter, copy.string.room);
		copy.string.characters = expr_list_rewrite(rewriter, &copy.string.characters);
	} else if (copy.kind == READING_GROUP) {
		copy.group.address = expr_rewrite(rewriter, copy.group.address);
		copy.group.length = expr_rewrite(rewriter, copy.group.length);
		copy.group.conditions = expr_list_rewrite(rewriter, &copy.group.conditions);
		copy.group.parts = reading_list_rewrite(rewriter, &copy.group.parts, before);
	} else if (copy.kind == READING_CALL) {
		copy.call.expr = expr_rewrite(rewriter, copy.call.expr);
	}
	if (copy.view) {
		struct reading view = reading_rewrite(rewriter, copy.view, before);
		copy.view = arena_copy(rewriter->arena, &view, sizeof(view));
	}
	return copy;
}

reading_list reading_list_rewrite(struct rewriter *rewriter, const reading_list *readings,
                                  void (*before)(struct rewriter *rewriter, struct reading *part))
{
	reading_list copies = { ARENA_ARRAY(rewriter->arena, struct reading, readings->count), 0, readings->count };
	FOR_EACH(reading, readings)
		copies.items[copies.count++] = reading_rewrite(rewriter, reading, before);
	return copies;
}
