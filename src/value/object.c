#include "value/object.h"

static const struct location *virtual_base(struct arena *arena, const struct location *record,
                                           const struct member *base)
{
	if (record->kind == LOCATION_ENTRY)
		return location_at_entry(arena, virtual_base(arena, record->target, base));
	const struct expr *slot = expr_with(arena, OP_ADD, location_read(arena, record, 64), base->vtable_offset);
	const struct expr *distance = expr_load(arena, slot, 8, record->space);
	return location_memory(arena, expr_binary(arena, OP_ADD, location_address(arena, record), distance),
	                       record->space);
}

struct object object_unknown(struct arena *arena, const struct type *type, const struct reason *reason)
{
	struct type unknown = { .kind = TYPE_UNKNOWN, .name = type->name, .why_unknown = reason };
	return (struct object){ arena_copy(arena, &unknown, sizeof(unknown)), location_missing(arena, reason), 0 };
}

struct object object_member(struct arena *arena, struct object record, const struct member *member)
{
	struct object object = { .type = member->type, .bit_size = member->bit_size };
	uint64_t bits = member->bit_size ? member->bit_size : type_size(member->type) * 8;
	object.location = member->is_virtual_base ? virtual_base(arena, record.location, member)
	                                          : location_part(arena, record.location, member->bit_offset, bits);
	return object;
}

bool object_find_member(struct arena *arena, struct object record, const char *name, struct object *member)
{
	struct member_path path;
	if (!type_find_member(record.type, name, &path) || path.steps[path.count - 1]->static_name)
		return false;
	*member = record;
	for (size_t i = 0; i < path.count; i++)
		*member = object_member(arena, *member, path.steps[i]);
	if (path.is_ambiguous)
		member->location = location_missing(arena, UNREACHABLE("two bases have this name; write BASE.NAME"));
	return true;
}

struct object object_element(struct arena *arena, struct object first, const struct expr *index)
{
	uint64_t size = type_size(first.type);
	const struct location *location = first.location;
	if (index->kind == EXPR_CONSTANT && location->kind != LOCATION_MEMORY) {
		location = location_part(arena, location, index->number * size * 8, size * 8);
	} else if (location->kind == LOCATION_ENTRY) {
		location = location_missing(arena, UNREACHABLE("its index is not known at the function's entry"));
	} else {
		const struct expr *offset = expr_with(arena, OP_MULTIPLY, index, size);
		const struct expr *address = expr_binary(arena, OP_ADD, location_address(arena, location), offset);
		location = location_memory(arena, address, location->space);
	}
	return (struct object){ first.type, location, 0 };
}

struct object object_target(struct arena *arena, struct object object)
{
	if (object.type->kind == TYPE_ARRAY)
		return (struct object){ object.type->target, object.location, 0 };
	/* What user memory points to is user memory. */
	enum memory_space space = object.type->points_to_user ? SPACE_USER : object.location->space;
	return (struct object){ object.type->target, location_follow(arena, object.location, space), 0 };
}

unsigned object_bits(struct object object)
{
	if (object.bit_size || object.type->value_bits)
		return object.bit_size ? object.bit_size : object.type->value_bits;
	return (unsigned)MIN(type_size(object.type), 32) * 8;
}

static const struct expr *with_bytes_swapped(struct arena *arena, const struct expr *word, unsigned bits)
{
	const struct expr *swapped = expr_constant(arena, 0);
	for (unsigned shift = 0; shift < bits; shift += 8) {
		const struct expr *byte = expr_extend(arena, expr_with(arena, OP_SHIFT_RIGHT, word, shift), 8, false);
		swapped = expr_binary(arena, OP_OR, expr_with(arena, OP_SHIFT_LEFT, byte, bits - 8 - shift), swapped);
	}
	return swapped;
}

const struct expr *object_integer(struct arena *arena, struct object object)
{
	unsigned bits = MIN(object_bits(object), 64);
	const struct expr *word = location_read(arena, object.location, bits);
	if (object.type->is_big_endian)
		word = with_bytes_swapped(arena, word, bits);
	return expr_extend(arena, word, bits ? bits : 64, object.type->is_signed);
}

const struct expr *object_high_word(struct arena *arena, struct object object)
{
	bool is_x87 = object.type->kind == TYPE_FLOAT && object.type->float_format == FLOAT_X87;
	unsigned bits = (is_x87 ? 80 : object_bits(object)) - 64;
	const struct location *rest = location_part(arena, object.location, 64, bits);
	return expr_extend(arena, location_read(arena, rest, bits), bits, object.type->is_signed);
}

const struct expr *object_real(struct arena *arena, struct object object)
{
	const struct expr *low = object_integer(arena, object);
	switch (object.type->size) {
	case 2:
		return expr_with(arena, OP_REAL_FROM_HALF, low, 0);
	case 4:
		return expr_with(arena, OP_REAL_FROM_SINGLE, low, 0);
	case 8:
		return low;
	default:
		if (object.type->float_format == FLOAT_X87)
			return expr_binary(arena, OP_REAL_FROM_X87, low, object_high_word(arena, object));
		if (object.type->size == 16)
			return expr_binary(arena, OP_REAL_FROM_QUAD, low, object_high_word(arena, object));
		return expr_missing(arena, UNREACHABLE("a number of this size cannot be shown"));
	}
}

bool object_find_promoted(struct arena *arena, struct object record, const char *name, struct object *member)
{
	enum { MOST_STRUCTS = 256 }; /* a struct may embed a pointer to itself */
	object_list structs = { 0 };
	PUSH(arena, &structs, record);
	size_t found = 0;
	for (size_t next = 0; next < structs.count && !found && structs.count < MOST_STRUCTS;) {
		for (size_t level_end = structs.count; next < level_end; next++) {
			struct object outer = structs.items[next];
			FOR_EACH(field, &type_body(outer.type)->members) {
				if (!field->is_embedded)
					continue;
				struct object inner = object_member(arena, outer, field);
				if (inner.type->go_kind == GO_POINTER)
					inner = object_target(arena, inner);
				if (inner.type->go_kind !=
				    GO_STRUCT) /* a slice's or an interface's members are no fields */
					continue;
				found += object_find_member(arena, inner, name, member);
				PUSH(arena, &structs, inner);
			}
		}
	}
	if (found > 1)
		member->location =
			location_missing(arena, UNREACHABLE("two embedded fields have this name; write its path"));
	return found;
}
