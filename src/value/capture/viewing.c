/*
 * A view is a second reading, made from what value/language says that an object contains. What is small and leads
 * nowhere is unrolled, as any value is, so that tracefs's own fetches can read it. All else is a call:
 *
 *     std::optional<int>          if it is engaged: a number
 *     std::vector<int>            32 numbers, of which its length says how many count
 *     std::vector<std::string>    a loop
 *     std::unique_ptr<Order>      if it is not null: a call, for the Order there
 */
#include "value/capture/viewing.h"

#include "value/capture/callees.h"
#include "value/view/by_type.h"

/* In numbers and strings. */
enum { LARGEST_UNROLLED_TARGET = 16, LARGEST_UNROLLED_ELEMENT = 2 };

struct reading reading_if(struct arena *arena, struct reading reading, const struct expr *condition,
                          const char *empty_word)
{
	struct reading optional = { READING_GROUP, reading.shape, reading.type, .group.is_optional = true };
	PUSH(arena, &optional.group.parts, reading);
	PUSH(arena, &optional.group.conditions, condition);
	/* If what it holds can be empty too, a null does not say which of them is. */
	if (empty_word)
		own_shape(arena, &optional)->empty_word =
			reading.shape->empty_word && !same_text(reading.shape->empty_word, empty_word) ? "null"
												       : empty_word;
	return optional;
}

static bool has_vtable(const struct type *type)
{
	return type->kind == TYPE_STRUCT && type->language != LANGUAGE_GO && type_body(type)->find_dynamic_types;
}

static bool has_contents(const struct type *type, enum contents_kind *kind)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct contents contents = { 0 };
	bool has = contents_of(&scratch, (struct object){ type, location_missing(&scratch, &reason_unreachable), 0 },
	                       &contents);
	*kind = contents.kind;
	return has;
}

/* Whether it is no more than `*room` numbers, with no pointer that would be followed. */
static bool is_flat(const struct type *type, size_t *room, unsigned depth)
{
	enum contents_kind kind;
	if (type->kind == TYPE_ARRAY || type_body(type)->has_variants || !*room || depth == LARGEST_UNROLLED_TARGET ||
	    has_contents(type, &kind))
		return false;
	*room -= !type_body(type)->members.count;
	FOR_EACH(member, &type_body(type)->members)
		if (!is_flat(member->type, room, depth + 1))
			return false;
	return !type->target || !type->target->is_character;
}

static bool is_in_memory(struct object object)
{
	const struct location *location = object.location;
	return (location->kind == LOCATION_ENTRY ? location->target : location)->kind == LOCATION_MEMORY;
}

static bool is_text(const struct type *type)
{
	enum contents_kind kind;
	return has_contents(type, &kind) && kind == CONTENTS_TEXT;
}

static struct reading build_target(struct builder *builder, const char *name, struct object target)
{
	if (is_in_memory(target) && has_vtable(target.type))
		return call_for_dynamic_class(builder, name, target);
	if (!is_in_memory(target) || is_text(target.type) ||
	    is_flat(target.type, &(size_t){ LARGEST_UNROLLED_TARGET }, 0))
		return build_value(builder, name, target);
	return call_for_object(builder, name, target);
}

static struct reading build_held(struct builder *builder, const char *name, const struct contents *contents)
{
	struct arena *arena = builder->arena;
	struct reading held = contents->is_indirect ? build_target(builder, name, contents->first)
	                                            : build_value(builder, name, contents->first);
	return contents->is_empty ? reading_if(arena, held, expr_not(arena, contents->is_empty), contents->empty_word)
	                          : held;
}

static struct reading build_parts(struct builder *builder, const char *name, const struct type *type,
                                  const struct contents *contents)
{
	struct arena *arena = builder->arena;
	bool is_choice = contents->kind == CONTENTS_CHOICE;
	reading_list parts = { 0 };
	expr_list conditions = { 0 };
	const char *empty_word = contents->empty_word;
	FOR_EACH(part, &contents->parts) {
		struct reading reading = build_value(builder, NULL, part->object);
		if (is_choice) {
			empty_word = reading.shape->empty_word ? "null" : empty_word;
			PUSH(arena, &conditions, part->is_chosen);
		}
		PUSH(arena, &parts, reading);
	}
	struct reading reading = group_of_parts(arena, is_choice ? SHAPE_CHOICE : SHAPE_TUPLE, name, type, parts);
	if (!is_choice)
		return reading;
	reading.group.conditions = conditions;
	reading.group.if_none = FAULT("its index is that of no alternative");
	return reading_if(arena, reading, expr_not(arena, contents->is_empty), empty_word);
}

static bool is_unrolled(const struct builder *builder, const struct contents *contents)
{
	return contents->kind == CONTENTS_ARRAY &&
	       (!is_in_memory(contents->first) ||
	        (!builder->nesting && builder->parts + 4 * MOST_ELEMENTS < builder->most_parts / 2 &&
	         is_flat(contents->first.type, &(size_t){ LARGEST_UNROLLED_ELEMENT }, 0)));
}

static struct reading build_contents(struct builder *builder, const char *name, struct object object,
                                     const struct contents *contents)
{
	struct arena *arena = builder->arena;
	switch (contents->kind) {
	case CONTENTS_TEXT:
		return build_string(builder, name, object.type, contents->first.location, contents->length);
	case CONTENTS_HELD:
		return build_held(builder, name, contents);
	case CONTENTS_CHOICE:
	case CONTENTS_TUPLE:
		return build_parts(builder, name, object.type, contents);
	case CONTENTS_INTERFACE:
		return reading_if(arena, call_for_interface(builder, name, object.type, contents),
		                  expr_not(arena, contents->is_empty), contents->empty_word);
	default:
		if (is_unrolled(builder, contents))
			return build_sequence(builder, name, object,
			                      (struct sequence){ contents->first, contents->length, false },
			                      MOST_ELEMENTS);
		return call_for_elements(builder, name, object.type, contents);
	}
}

/* A renderer gets numbers and pointers as they are. */
static struct reading build_rendered(const struct builder *builder, const struct view *view)
{
	struct reading_options options = { builder->options->string_size, .has_raw_pointers = true };
	struct builder plain = { .arena = builder->arena, .options = &options, .most_parts = MAX_PARTS };
	struct shape *shape = new_shape(builder->arena, SHAPE_STRING, NULL, NULL);
	shape->is_optional = view->renderer->is_optional;
	shape->is_bare = view->renderer->is_bare;
	struct reading reading = { READING_GROUP, shape,
		                   .group = { .renderer = view->renderer, .renderer_data = view->data } };
	FOR_EACH(part, &view->parts)
		PUSH(builder->arena, &reading.group.parts, build_value(&plain, NULL, *part));
	return reading;
}

static struct builder enter_view(const struct builder *builder)
{
	return (struct builder){ builder->arena,
		                 builder->options,
		                 builder->subcaptures,
		                 builder->view_parts,
		                 MAX_PARTS,
		                 builder->depth + 1,
		                 .is_in_view = true,
		                 .nesting = builder->nesting,
		                 .callees = builder->callees };
}

struct reading build_view(struct builder *builder, const struct view *view)
{
	if (view->renderer)
		return build_rendered(builder, view);
	struct builder inner = enter_view(builder);
	struct reading reading = build_value(&inner, NULL, view->parts.items[0]);
	builder->view_parts = inner.parts + inner.view_parts;
	return reading;
}

void set_view(const struct builder *builder, struct reading *reading, struct reading view, bool is_in_place)
{
	struct shape *shape = own_shape(builder->arena, &view);
	/* Of what is inside a view, a recording has nothing but the view. */
	shape->is_in_place = is_in_place || builder->is_in_view;
	shape->type = NULL;
	own_shape(builder->arena, reading)->view = shape;
	reading->view = arena_copy(builder->arena, &view, sizeof(view));
}

/* Strings and slices that are shown as such in `args` itself need no view. */
static bool is_shown_as_sequence(struct arena *arena, struct object object)
{
	struct sequence sequence;
	return sequence_of(arena, object, &sequence);
}

/* An argument, which may be `*p`, has its dynamic class. A member that refers to a container has that one's view. */
static bool find_contents(const struct builder *builder, struct object object, struct contents *contents)
{
	struct arena *arena = builder->arena;
	enum contents_kind kind;
	if (contents_of(arena, object, contents))
		return builder->is_in_view || !is_shown_as_sequence(arena, object);
	bool is_reference = object.type->kind == TYPE_REFERENCE, is_argument = !builder->depth;
	struct object target = is_reference ? object_target(arena, object) : object;
	*contents = (struct contents){ CONTENTS_HELD, target, .is_indirect = true };
	if (is_argument)
		return has_vtable(object.type) && is_in_memory(object);
	return is_reference && has_contents(target.type, &kind);
}

static struct reading build_inner_contents(struct builder *builder, const char *name, struct object object,
                                           const struct contents *contents)
{
	if (builder->parts++ >= builder->most_parts || builder->depth >= MAX_DEPTH)
		return missing_of_type(builder->arena, name, object.type, TOO_MANY);
	builder->depth++;
	struct reading reading = build_contents(builder, name, object, contents);
	builder->depth--;
	return reading;
}

static struct reading build_with_contents(struct builder *builder, const char *name, struct object object,
                                          const struct contents *contents)
{
	builder->is_under_view = true;
	struct reading reading = build_as_laid_out(builder, name, object);
	builder->is_under_view = false;
	struct builder inner = enter_view(builder);
	if (reading.kind != READING_MISSING)
		set_view(builder, &reading, build_inner_contents(&inner, NULL, object, contents),
		         type_is_record(object.type));
	builder->view_parts = inner.parts + inner.view_parts;
	return reading;
}

struct reading build_value(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	bool wants_view =
		!builder->options->has_raw_pointers && !builder->options->has_no_views && !builder->is_under_view;
	struct contents contents;
	if (object.type->contents) {
		struct builder inner = enter_view(builder);
		return build_inner_contents(&inner, name, object, object.type->contents);
	}
	if (wants_view && !builder->unions && find_contents(builder, object, &contents))
		return builder->is_in_view ? build_inner_contents(builder, name, object, &contents)
		                           : build_with_contents(builder, name, object, &contents);
	struct reading reading = build_as_laid_out(builder, name, object);
	bool is_laid_out = reading.kind == READING_NUMBER || reading.shape->kind == SHAPE_STRUCT;
	struct view view;
	if (wants_view && is_laid_out && view_by_type(arena, object, builder->unions, &view))
		set_view(builder, &reading, build_view(builder, &view), type_is_record(object.type));
	return reading;
}
