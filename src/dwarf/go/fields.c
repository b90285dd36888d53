#include "dwarf/go/fields.h"

static bool add_fields(const struct type *type, uint64_t offset, unsigned depth, struct go_fields *fields)
{
	enum { DEEPEST = 32 };
	uint64_t size = type_size(type);
	if (type->kind == TYPE_UNKNOWN || depth > DEEPEST)
		return false;
	if (type->kind == TYPE_ARRAY)
		return type->count == 0 || (type->count == 1 && add_fields(type->target, offset, depth + 1, fields));
	if (type_is_record(type)) {
		FOR_EACH(member, &type_body(type)->members)
			if (!add_fields(member->type, offset + member->bit_offset / 8, depth + 1, fields))
				return false;
		return true;
	}
	if (fields->count == GO_MOST_FIELDS || size == 0 || size > 8)
		return false;
	fields->items[fields->count++] =
		(struct go_field){ offset, size, type->kind == TYPE_FLOAT, type->kind == TYPE_POINTER, NULL };
	return true;
}

bool go_fields_of(const struct type *type, struct go_fields *fields)
{
	fields->count = 0;
	return add_fields(type, 0, 0, fields);
}

const struct location *go_fields_join(struct arena *arena, const struct go_fields *fields, uint64_t size)
{
	const struct location *padding = location_missing(arena, &reason_optimized_out);
	if (fields->count == 1 && fields->items[0].size == size)
		return fields->items[0].location;
	piece_list pieces = { 0 };
	uint64_t end = 0;
	FOR_EACH(field, fields) {
		if (field->offset > end)
			PUSH(arena, &pieces, { (field->offset - end) * 8, padding });
		PUSH(arena, &pieces, { field->size * 8, field->location });
		end = field->offset + field->size;
	}
	if (size > end)
		PUSH(arena, &pieces, { (size - end) * 8, padding });
	return location_pieces(arena, pieces);
}
