/*
 * A type is unrolled when the probe is planned, down to numbers and strings. For a struct { int id; char *name; } at
 * %di:
 *
 *     group   number  id    4 bytes at %di, sign-extended
 *             string  name  at the word at %di + 8
 *
 * So a hit needs no types. What would unroll past the bounds below is marked or truncated.
 */
#include "value/capture/reading.h"

#include "value/language/sequence.h"
#include "value/view/by_type.h"

/* Bounds on what one argument expands to. */
enum { MAX_PARTS = 1024, MAX_DEPTH = 24, MAX_SLICE_ELEMENTS = 32, MAX_MATRIX_SIDE = 16 };

#define TOO_MANY UNREACHABLE("too many members; ask for it by name")

struct builder {
	struct arena *arena;
	const struct reading_options *options;
	unsigned parts, depth;
	unsigned view_parts; /* counted apart, so that views take nothing from the value itself */
	bool is_in_view;
	unsigned rows;   /* of a computed size, that it is inside */
	unsigned unions; /* inside one, a pointer may be no pointer */
};

static struct reading build(struct builder *builder, const char *name, struct object object);

/* The names are copied, and an enum's are read now, since their file may change during a run. */
static struct shape *new_shape(struct arena *arena, enum shape_kind kind, const char *name, const struct type *type)
{
	struct shape *shape = ARENA_NEW(arena, struct shape);
	*shape = (struct shape){ .kind = kind,
		                 .name = arena_strdup(arena, name),
		                 .type = type ? arena_strdup(arena, type->name) : NULL };
	if (kind == SHAPE_ENUM && type)
		type_body(type);
	return shape;
}

static struct reading missing_of_type(struct arena *arena, const char *name, const struct type *type,
                                      const struct reason *reason)
{
	return (struct reading){ READING_MISSING, new_shape(arena, SHAPE_UNSIGNED, name, type), type,
		                 .reason = reason };
}

struct reading reading_missing(struct arena *arena, const char *name, const struct reason *reason)
{
	return missing_of_type(arena, name, NULL, reason);
}

static enum shape_kind number_kind(const struct type *type)
{
	switch (type->kind) {
	case TYPE_BOOL:
		return SHAPE_BOOL;
	case TYPE_FLOAT:
		return SHAPE_FLOAT;
	case TYPE_ENUM:
		return SHAPE_ENUM;
	case TYPE_INTEGER:
		return type->is_signed ? SHAPE_SIGNED : SHAPE_UNSIGNED;
	default:
		return SHAPE_POINTER;
	}
}

static struct reading build_number(struct arena *arena, const char *name, struct object object)
{
	const struct type *type = object.type;
	unsigned bits = object_bits(object);
	if (type->size == 0 || type->size > 16 || bits > 128)
		return missing_of_type(arena, name, type, UNREACHABLE("a number of this size cannot be shown"));
	struct shape *shape = new_shape(arena, number_kind(type), name, type);
	shape->size = (unsigned)type->size;
	shape->is_signed = type->is_signed;
	shape->character = type->is_character;
	struct reading reading = { READING_NUMBER, shape, type, .number = { .bit_size = object.bit_size } };
	reading.number.low = type->kind == TYPE_FLOAT ? object_real(arena, object) : object_integer(arena, object);
	if (type->kind != TYPE_FLOAT && bits > 64)
		reading.number.high = object_high_word(arena, object);
	return reading;
}

/* Up to the first that is missing. */
static expr_list characters_at(struct arena *arena, const struct location *location, uint64_t most)
{
	struct object first = { type_character(arena), location, 0 };
	expr_list characters = { 0 };
	for (uint64_t i = 0; i < most; i++) {
		PUSH(arena, &characters, object_integer(arena, object_element(arena, first, expr_constant(arena, i))));
		if (characters.items[i]->kind == EXPR_MISSING)
			break;
	}
	return characters;
}

static struct reading build_string(struct builder *builder, const char *name, const struct type *type,
                                   const struct location *location, const struct expr *length)
{
	struct arena *arena = builder->arena;
	const struct shape *shape = new_shape(arena, SHAPE_STRING, name, type);
	const struct location *place = location->kind == LOCATION_ENTRY ? location->target : location;
	if (place->kind == LOCATION_MISSING)
		return (struct reading){ READING_MISSING, shape, type, .reason = place->reason };
	struct reading reading = { READING_STRING, shape, type,
		                   .string = { .length = length, .size = builder->options->string_size } };
	if (type && type->kind == TYPE_ARRAY && type->count && type->count <= reading.string.size) {
		reading.string.size = type->count;
		reading.string.ends_at_size = true;
	} else if (length && length->kind == EXPR_CONSTANT && length->number) {
		reading.string.size = MIN(reading.string.size, length->number);
		reading.string.ends_at_size = reading.string.size == length->number;
	} else if (type && type->longest) {
		reading.string.size = MIN(reading.string.size, type->longest);
	}
	if (place->kind == LOCATION_MEMORY) {
		reading.string.address = location_address(arena, location);
		reading.string.space = place->space;
	} else {
		reading.kind = READING_SPELT;
		reading.string.characters =
			characters_at(arena, location, reading.string.size + !reading.string.ends_at_size);
	}
	return reading;
}

static struct reading build_group(struct builder *builder, enum shape_kind kind, const char *name, struct object object,
                                  reading_list parts)
{
	struct shape *shape = new_shape(builder->arena, kind, name, object.type);
	shape->count = kind == SHAPE_ARRAY ? MIN(parts.count, 1) : parts.count;
	const struct shape **children = ARENA_ARRAY(builder->arena, const struct shape *, shape->count);
	for (size_t i = 0; i < shape->count; i++)
		children[i] = parts.items[i].shape;
	shape->children = children;
	struct reading reading = { READING_GROUP, shape, object.type, .group = { .parts = parts } };
	if (object.location->kind == LOCATION_MEMORY) {
		reading.group.address = object.location->expr;
		reading.group.space = object.location->space;
		reading.group.size = type_size(object.type);
	}
	return reading;
}

/* In bytes. NULL if it is not known. */
static const struct expr *size_at_hit(struct arena *arena, const struct type *type)
{
	if (type->kind != TYPE_ARRAY || type_size(type))
		return expr_constant(arena, type_size(type));
	const struct expr *count = type->has_count ? expr_constant(arena, type->count) : type_length(type);
	const struct expr *each = size_at_hit(arena, type->target);
	return count && each ? expr_binary(arena, OP_MULTIPLY, count, each) : NULL;
}

static bool has_computed_size(const struct type *type)
{
	return type->kind == TYPE_ARRAY && !type_size(type);
}

static struct object element_at(struct arena *arena, struct object first, uint64_t index)
{
	if (!has_computed_size(first.type) || !index)
		return object_element(arena, first, expr_constant(arena, index));
	const struct expr *size = size_at_hit(arena, first.type);
	size = size ? size : expr_missing(arena, UNREACHABLE("the length of its rows is not known"));
	const struct expr *address = expr_binary(arena, OP_ADD, location_address(arena, first.location),
	                                         expr_with(arena, OP_MULTIPLY, size, index));
	return (struct object){ first.type, location_memory(arena, address, first.location->space), 0 };
}

static struct reading build_array(struct builder *builder, const char *name, struct object array, struct object first,
                                  uint64_t count)
{
	reading_list elements = { 0 };
	for (uint64_t i = 0, cost = 0; i < MIN(count, READING_MAX_ELEMENTS) && builder->parts + cost < MAX_PARTS; i++) {
		unsigned before = builder->parts;
		builder->rows += has_computed_size(first.type);
		PUSH(builder->arena, &elements, build(builder, NULL, element_at(builder->arena, first, i)));
		builder->rows -= has_computed_size(first.type);
		cost = builder->parts - before;
	}
	if (!elements.count)
		return missing_of_type(builder->arena, name, array.type, TOO_MANY);
	array.location = first.location;
	struct reading reading = build_group(builder, SHAPE_ARRAY, name, array, elements);
	reading.group.size = elements.count * type_size(first.type);
	reading.group.is_truncated = elements.count < count;
	return reading;
}

static bool has_part(const reading_list *parts, const char *name)
{
	FOR_EACH(part, parts)
		if (same_text(part->shape->name, name))
			return true;
	return false;
}

/* The members of anonymous members and of base classes count as the record's own, as they do in the source. */
static void add_members(struct builder *builder, struct object whole, struct object record, reading_list *parts)
{
	bool is_union = record.type->kind == TYPE_UNION;
	builder->unions += is_union;
	builder->depth++;
	FOR_EACH(member, &type_body(record.type)->members) {
		struct object object = object_member(builder->arena, record, member);
		const char *name = member->name;
		bool is_opened = (!name || member->is_base) && type_is_record(member->type);
		if (is_opened && type_body(member->type)->is_defined && builder->depth < MAX_DEPTH &&
		    builder->parts++ < MAX_PARTS) {
			add_members(builder, whole, object, parts);
			continue;
		}
		/* What cannot be opened is one member, which says why it is missing. */
		if (!name && (is_opened || member->type->kind == TYPE_UNKNOWN))
			name = "(anonymous)";
		if (!name || starts_with(name, "_vptr"))
			continue;
		struct member_path path;
		bool is_hidden = record.type != whole.type && type_find_member(whole.type, name, &path) &&
		                 path.steps[path.count - 1] != member;
		if (is_hidden || has_part(parts, name))
			name = arena_printf(builder->arena, "%s::%s", record.type->name, name);
		if (!has_part(parts, name))
			PUSH(builder->arena, parts, build(builder, name, object));
	}
	builder->depth--;
	builder->unions -= is_union;
}

/* `whole` has `length` elements from `first` on, of which `most` can be shown. */
static struct reading build_sequence(struct builder *builder, const char *name, struct object whole,
                                     struct sequence sequence, uint64_t most)
{
	if (sequence.is_text)
		return build_string(builder, name, whole.type, sequence.first.location, sequence.length);
	struct reading array = build_array(builder, name, whole, sequence.first, most);
	if (array.kind == READING_GROUP)
		array.group.length = sequence.length;
	return array;
}

static struct reading build_record(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	struct sequence sequence;
	if (!builder->unions && sequence_of(arena, object, &sequence))
		return build_sequence(builder, name, object, sequence, MAX_SLICE_ELEMENTS);
	if (!type_body(object.type)->is_defined)
		return missing_of_type(arena, name, object.type, UNREACHABLE("its type is only declared"));
	if (type_body(object.type)->has_variants)
		return missing_of_type(arena, name, object.type, UNREACHABLE("an enum with data cannot be shown"));
	reading_list members = { 0 };
	add_members(builder, object, object, &members);
	return build_group(builder, SHAPE_STRUCT, name, object, members);
}

static struct reading build_counted(struct builder *builder, const char *name, struct object array)
{
	const struct expr *length = type_length(array.type);
	struct sequence sequence = { object_target(builder->arena, array), length, array.type->target->is_character };
	/* A variable-length array of char holds a string as a fixed one does. */
	if (sequence.is_text && array.type->bound) {
		struct reading string = build_string(builder, name, array.type, array.location, NULL);
		if (reading_is_string(&string))
			string.string.room = length;
		return string;
	}
	/* All that can be shown takes room in every hit, however short the array is then. */
	uint64_t most =
		builder->rows || has_computed_size(sequence.first.type) ? MAX_MATRIX_SIDE : READING_MAX_ELEMENTS;
	return build_sequence(builder, name, array, sequence,
	                      length->kind == EXPR_CONSTANT ? MAX(length->number, 1) : most);
}

static struct reading build_indirect(struct builder *builder, const char *name, struct object object)
{
	const struct type *type = object.type;
	bool is_text = type->target->is_character && !builder->options->has_raw_pointers && !builder->unions;
	if (type->kind == TYPE_POINTER && is_text)
		return build_string(builder, name, type, object_target(builder->arena, object).location, NULL);
	/* A reference stands for its target, but a struct is not worth a whole copy unasked. */
	struct sequence sequence;
	if (type->kind == TYPE_REFERENCE && builder->depth == 0 && type->target->kind != TYPE_FUNCTION) {
		struct object target = object_target(builder->arena, object);
		if (!builder->options->has_raw_pointers || !type_is_record(target.type) ||
		    sequence_of(builder->arena, target, &sequence))
			return build(builder, name, target);
	}
	return build_number(builder->arena, name, object);
}

static const struct reason *why_not_shown(struct object object)
{
	if (object.location->kind == LOCATION_MISSING)
		return object.location->reason;
	return object.type->why_unknown ? object.type->why_unknown : UNREACHABLE("its type cannot be shown; cast it");
}

static struct reading build_as_laid_out(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	const struct type *type = object.type;
	if (builder->parts++ >= MAX_PARTS || builder->depth >= MAX_DEPTH)
		return missing_of_type(arena, name, type, TOO_MANY);
	switch (type->kind) {
	case TYPE_STRUCT:
	case TYPE_UNION:
		return build_record(builder, name, object);
	case TYPE_ARRAY:
		if (type_length(type))
			return build_counted(builder, name, object);
		if (type->target->is_character)
			return build_string(builder, name, type, object.location, NULL);
		if (!type->has_count)
			return missing_of_type(arena, name, type, UNREACHABLE("its length is not known; index it"));
		return build_array(builder, name, object, object_target(arena, object), type->count);
	case TYPE_POINTER:
	case TYPE_REFERENCE:
		return build_indirect(builder, name, object);
	case TYPE_VOID:
	case TYPE_FUNCTION:
	case TYPE_UNKNOWN:
		return missing_of_type(arena, name, type, why_not_shown(object));
	default:
		return build_number(arena, name, object);
	}
}

/* A renderer gets numbers and pointers as they are. */
static struct reading build_rendered(const struct builder *builder, const struct view *view)
{
	struct reading_options options = { builder->options->string_size, .has_raw_pointers = true };
	struct builder plain = { .arena = builder->arena, .options = &options };
	struct shape *shape = new_shape(builder->arena, SHAPE_STRING, NULL, NULL);
	shape->is_optional = view->renderer->is_optional;
	shape->is_bare = view->renderer->is_bare;
	struct reading reading = { READING_GROUP, shape,
		                   .group = { .renderer = view->renderer, .renderer_data = view->data } };
	FOR_EACH(part, &view->parts)
		PUSH(builder->arena, &reading.group.parts, build(&plain, NULL, *part));
	return reading;
}

static void add_view(struct builder *builder, struct reading *reading, const struct view *view, bool is_in_place)
{
	struct arena *arena = builder->arena;
	struct builder inner = { arena, builder->options, builder->view_parts, builder->depth + 1, .is_in_view = true };
	struct reading built =
		view->renderer ? build_rendered(builder, view) : build(&inner, NULL, view->parts.items[0]);
	builder->view_parts = inner.parts + inner.view_parts;
	struct shape *shape = arena_copy(arena, reading->shape, sizeof(*shape));
	struct shape *view_shape = arena_copy(arena, built.shape, sizeof(*view_shape));
	/* Of what is inside a view, a recording has nothing but the view. */
	view_shape->is_in_place = is_in_place || builder->is_in_view;
	view_shape->type = NULL;
	built.shape = shape->view = view_shape;
	reading->shape = shape;
	reading->view = arena_copy(arena, &built, sizeof(built));
}

static struct reading build(struct builder *builder, const char *name, struct object object)
{
	struct reading reading = build_as_laid_out(builder, name, object);
	bool wants_view = !builder->options->has_raw_pointers && !builder->options->has_no_views;
	bool is_laid_out = reading.kind == READING_NUMBER || reading.shape->kind == SHAPE_STRUCT;
	struct view view;
	if (wants_view && is_laid_out && view_by_type(builder->arena, object, builder->unions, &view))
		add_view(builder, &reading, &view, type_is_record(object.type));
	return reading;
}

void reading_set_view(struct arena *arena, struct reading *reading, const struct view *view, bool is_in_place,
                      const struct reading_options *options)
{
	add_view(&(struct builder){ .arena = arena, .options = options }, reading, view, is_in_place);
}

struct reading reading_of(struct arena *arena, const char *name, struct object object,
                          const struct reading_options *options)
{
	return build(&(struct builder){ .arena = arena, .options = options }, name, object);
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
	struct builder builder = { .arena = arena, .options = options };
	reading_list parts = { 0 };
	for (unsigned cost = 0; parts.count < elements->count && builder.parts + cost < MAX_PARTS;) {
		unsigned before = builder.parts;
		PUSH(arena, &parts, build(&builder, NULL, elements->items[parts.count]));
		cost = builder.parts - before;
	}
	struct object whole = { type, location_missing(arena, &reason_unreachable), 0 };
	struct reading array = build_group(&builder, SHAPE_ARRAY, name, whole, parts);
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
	if (reading->kind != READING_GROUP)
		return;
	const struct shape **children = ARENA_ARRAY(arena, const struct shape *, shape->count);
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
		copy.group.parts = reading_list_rewrite(rewriter, &copy.group.parts, before);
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
