/*
 * A type is unrolled when the probe is planned, down to numbers and strings. For a struct { int id; char *name; } at
 * %di:
 *
 *     group   number  id    4 bytes at %di, sign-extended
 *             string  name  at the word at %di + 8
 *
 * So a hit needs no types. What would unroll past the bounds below is marked or truncated.
 */
#include "value/capture/layout.h"

#include "value/capture/viewing.h"
#include "value/language/variants.h"

enum { MAX_MATRIX_SIDE = 16 };

/* The names are copied, and an enum's are read now, since their file may change during a run. */
struct shape *new_shape(struct arena *arena, enum shape_kind kind, const char *name, const struct type *type)
{
	struct shape *shape = ARENA_NEW(arena, struct shape);
	*shape = (struct shape){ .kind = kind,
		                 .name = arena_strdup(arena, name),
		                 .type = type ? arena_strdup(arena, type->name) : NULL };
	if (kind == SHAPE_ENUM && type)
		type_body(type);
	return shape;
}

struct shape *own_shape(struct arena *arena, struct reading *reading)
{
	struct shape *shape = arena_copy(arena, reading->shape, sizeof(*shape));
	reading->shape = shape;
	return shape;
}

struct reading missing_of_type(struct arena *arena, const char *name, const struct type *type,
                               const struct reason *reason)
{
	return (struct reading){ READING_MISSING, new_shape(arena, SHAPE_UNSIGNED, name, type), type,
		                 .reason = reason };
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

struct reading build_string(struct builder *builder, const char *name, const struct type *type,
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

struct reading group_of_parts(struct arena *arena, enum shape_kind kind, const char *name, const struct type *type,
                              reading_list parts)
{
	struct shape *shape = new_shape(arena, kind, name, type);
	shape->count = kind == SHAPE_ARRAY ? MIN(parts.count, 1) : parts.count;
	const struct shape **children = ARENA_ARRAY(arena, const struct shape *, shape->count);
	for (size_t i = 0; i < shape->count; i++)
		children[i] = parts.items[i].shape;
	shape->children = children;
	return (struct reading){ READING_GROUP, shape, type, .group = { .parts = parts } };
}

static struct reading build_group(struct builder *builder, enum shape_kind kind, const char *name, struct object object,
                                  reading_list parts)
{
	struct reading reading = group_of_parts(builder->arena, kind, name, object.type, parts);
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
	for (uint64_t i = 0, cost = 0;
	     i < MIN(count, READING_MAX_ELEMENTS) && builder->parts + cost < builder->most_parts; i++) {
		unsigned before = builder->parts;
		builder->rows += has_computed_size(first.type);
		PUSH(builder->arena, &elements, build_value(builder, NULL, element_at(builder->arena, first, i)));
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
void add_members(struct builder *builder, struct object whole, struct object record, reading_list *parts)
{
	bool is_union = record.type->kind == TYPE_UNION;
	builder->unions += is_union;
	builder->depth++;
	FOR_EACH(member, &type_body(record.type)->members) {
		struct object object = object_member(builder->arena, record, member);
		const char *name = member->name;
		bool is_opened = (!name || member->is_base) && type_is_record(member->type);
		if (is_opened && type_body(member->type)->is_defined && builder->depth < MAX_DEPTH &&
		    builder->parts++ < builder->most_parts) {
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
			PUSH(builder->arena, parts, build_value(builder, name, object));
	}
	builder->depth--;
	builder->unions -= is_union;
}

/* `whole` has `length` elements from `first` on, of which `most` can be shown. */
struct reading build_sequence(struct builder *builder, const char *name, struct object whole, struct sequence sequence,
                              uint64_t most)
{
	if (sequence.is_text)
		return build_string(builder, name, whole.type, sequence.first.location, sequence.length);
	struct reading array = build_array(builder, name, whole, sequence.first, most);
	if (array.kind == READING_GROUP)
		array.group.length = sequence.length;
	return array;
}

static struct reading build_variant(struct builder *builder, struct object whole, const struct variant *variant)
{
	struct object payload = variant_payload(builder->arena, whole, variant);
	if (payload.type != variant->member.type)
		return build_value(builder, variant->member.name, payload);
	reading_list fields = { 0 };
	add_members(builder, payload, payload, &fields);
	struct reading reading =
		group_of_parts(builder->arena, has_numbered_fields(payload.type) ? SHAPE_TUPLE : SHAPE_STRUCT,
	                       variant->member.name, NULL, fields);
	own_shape(builder->arena, &reading)->style = STYLE_FIELDS;
	return reading;
}

/* No variant may take the room of those after it, since any one of them is all that a hit has. */
static struct reading build_variants(struct builder *builder, const char *name, struct object object)
{
	enum { FEWEST_PARTS = 8 };
	struct arena *arena = builder->arena;
	const struct type_body *body = type_body(object.type);
	if (!body->variants.count)
		return missing_of_type(arena, name, object.type, UNREACHABLE("its variants are not described"));
	reading_list parts = { 0 };
	expr_list conditions = { 0 };
	unsigned most_parts = builder->most_parts;
	builder->depth++;
	FOR_EACH(variant, &body->variants) {
		size_t later = body->variants.count - parts.count - 1,
		       left = most_parts - MIN(builder->parts, most_parts);
		size_t kept = MIN(MAX(later * FEWEST_PARTS, left / 2), left * later / (later + 1));
		builder->most_parts = most_parts - (unsigned)kept;
		PUSH(arena, &conditions, variant_is_chosen(arena, object, variant));
		PUSH(arena, &parts, build_variant(builder, object, variant));
	}
	builder->depth--;
	builder->most_parts = most_parts;
	struct reading reading = group_of_parts(arena, SHAPE_VARIANT, name, object.type, parts);
	reading.group.conditions = conditions;
	reading.group.if_none = FAULT("its discriminant is that of no variant");
	return reading;
}

static struct reading build_record(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	struct sequence sequence;
	if (!builder->unions && sequence_of(arena, object, &sequence))
		return build_sequence(builder, name, object, sequence, MOST_ELEMENTS);
	if (!type_body(object.type)->is_defined)
		return missing_of_type(arena, name, object.type, UNREACHABLE("its type is only declared"));
	if (type_body(object.type)->has_variants)
		return build_variants(builder, name, object);
	reading_list members = { 0 };
	add_members(builder, object, object, &members);
	return build_group(builder, SHAPE_STRUCT, name, object, members);
}

static struct reading build_counted(struct builder *builder, const char *name, struct object array,
                                    const struct expr *length)
{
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
			return build_value(builder, name, target);
	}
	return build_number(builder->arena, name, object);
}

/* Its shape has an element all the same. */
static struct reading build_empty_array(struct builder *builder, const char *name, const struct type *type)
{
	reading_list element = { 0 };
	PUSH(builder->arena, &element, missing_of_type(builder->arena, NULL, type->target, &reason_unreachable));
	struct reading array = group_of_parts(builder->arena, SHAPE_ARRAY, name, type, element);
	array.group.parts.count = 0;
	return array;
}

static const struct reason *why_not_shown(struct object object)
{
	if (object.location->kind == LOCATION_MISSING)
		return object.location->reason;
	return object.type->why_unknown ? object.type->why_unknown : UNREACHABLE("its type cannot be shown; cast it");
}

struct reading build_as_laid_out(struct builder *builder, const char *name, struct object object)
{
	struct arena *arena = builder->arena;
	const struct type *type = object.type;
	const struct expr *length = type_length(type);
	if (builder->parts++ >= builder->most_parts || builder->depth >= MAX_DEPTH)
		return missing_of_type(arena, name, type, TOO_MANY);
	switch (type->kind) {
	case TYPE_STRUCT:
	case TYPE_UNION:
		return build_record(builder, name, object);
	case TYPE_ARRAY:
		if (length)
			return build_counted(builder, name, object, length);
		if (type->target->is_character)
			return build_string(builder, name, type, object.location, NULL);
		if (type->has_count && !type->count)
			return build_empty_array(builder, name, type);
		if (!type->has_count)
			return missing_of_type(arena, name, type, UNREACHABLE("its length is not known; index it"));
		return build_array(builder, name, object, object_target(arena, object), type->count);
	case TYPE_POINTER:
	case TYPE_REFERENCE:
		return build_indirect(builder, name, object);
	case TYPE_VOID:
	case TYPE_FUNCTION:
	case TYPE_UNKNOWN:
		if (same_text(type->tag, "()")) /* Rust's, which needs no location */
			return group_of_parts(arena, SHAPE_TUPLE, name, type, (reading_list){ 0 });
		return missing_of_type(arena, name, type, why_not_shown(object));
	default:
		return build_number(arena, name, object);
	}
}
