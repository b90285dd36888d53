/*
 * rustc treats a value as one scalar, a pair of them, or bytes. Fields that take no room do not count.
 *
 *     (u8, f64)                  a pair      two fields, each a scalar
 *     (&str,)                    a pair      one field, and so what that is
 *     Option<&T>                 a scalar    the tag is in the pointer, and None is empty
 *     Result<u32, i32>           a pair      a tag, and in each variant at most one scalar, at one place
 *     Result<u32, u8>            bytes       those scalars differ in size
 *     Result<&str, u8>           bytes       the tag is in the pointer, and Err is not empty
 *     two u64, aligned to 16     bytes       so is a packed struct: neither is aligned as its scalars are
 *
 * Seen with rustc 1.85 and 1.95: rust_results.rs.
 */
#include "dwarf/rust/shape.h"

enum { DEEPEST = 32 };

static const struct rust_shape in_memory = { .kind = RUST_MEMORY },
			       unknown = { .kind = RUST_MEMORY, .is_doubtful = true };

static struct rust_shape shape_at(const struct type *type, uint64_t offset, unsigned depth);

bool rust_type_is_native(const struct type *type)
{
	const char *name = type_is_record(type) ? type_body(type)->full_name : NULL;
	return type->kind == TYPE_ARRAY || (type->tag && strchr("(&*", type->tag[0])) ||
	       (name && (starts_with(name, "core::") || starts_with(name, "alloc::") || starts_with(name, "std::")));
}

static bool has_only_zero_and_one(const struct type *type)
{
	const struct type_body *body = type_body(type);
	return type->kind == TYPE_ENUM && body->enumerators.count == 2 && body->enumerators.items[0].value <= 1 &&
	       body->enumerators.items[1].value <= 1;
}

static struct rust_shape scalar_at(const struct type *type, uint64_t offset)
{
	bool is_bit = type_size(type) == 1 && (type->kind == TYPE_BOOL || has_only_zero_and_one(type));
	return (struct rust_shape){ RUST_SCALAR,
		                    { { offset, type_size(type), type->kind == TYPE_FLOAT, is_bit } },
		                    false };
}

/* Only if the whole, of `size` bytes at `offset`, is laid out just as the two would be alone. */
static struct rust_shape pair_of(struct rust_shape left, struct rust_shape right, uint64_t offset, uint64_t size)
{
	bool is_doubtful = left.is_doubtful || right.is_doubtful;
	if (left.kind != RUST_SCALAR || right.kind != RUST_SCALAR)
		return (struct rust_shape){ .kind = RUST_MEMORY,
			                    .is_doubtful =
			                            is_doubtful && left.kind != RUST_PAIR && right.kind != RUST_PAIR };
	bool is_swapped = left.scalars[0].offset > right.scalars[0].offset;
	struct rust_scalar first = (is_swapped ? right : left).scalars[0],
			   second = (is_swapped ? left : right).scalars[0];
	uint64_t widest = MAX(first.size, second.size);
	if (first.offset != offset || second.offset != offset + widest || size != 2 * widest)
		return in_memory;
	return (struct rust_shape){ RUST_PAIR, { first, second }, is_doubtful };
}

/* The shapes of up to two fields that take room. Returns how many there are in all. */
static size_t sized_fields(const struct type *record, uint64_t offset, unsigned depth, struct rust_shape shapes[2])
{
	size_t count = 0;
	FOR_EACH(member, &type_body(record)->members)
		if (type_size(member->type) && count++ < 2)
			shapes[count - 1] = shape_at(member->type, offset + member->bit_offset / 8, depth + 1);
	return count;
}

static uint64_t widest_scalar(struct rust_shape shape)
{
	return shape.kind == RUST_PAIR ? MAX(shape.scalars[0].size, shape.scalars[1].size) : shape.scalars[0].size;
}

static bool fills(struct rust_shape shape, uint64_t offset, uint64_t size)
{
	uint64_t own = (shape.kind == RUST_PAIR ? 2 : 1) * widest_scalar(shape);
	return shape.kind == RUST_MEMORY || (shape.scalars[0].offset == offset && own == size);
}

static struct rust_shape shape_of_fields(const struct type *record, uint64_t offset, uint64_t size, unsigned depth)
{
	struct rust_shape fields[2];
	switch (sized_fields(record, offset, depth, fields)) {
	case 0:
		return (struct rust_shape){ .kind = RUST_EMPTY };
	case 1:
		return fills(fields[0], offset, size) ? fields[0] : in_memory;
	case 2:
		return pair_of(fields[0], fields[1], offset, size);
	default:
		return in_memory;
	}
}

/* The tag is a value that a field of one variant cannot have; or there is no tag, as the others cannot exist. */
static struct rust_shape shape_with_niche(const struct type *type, uint64_t offset, unsigned depth)
{
	const struct type_body *body = type_body(type);
	struct rust_shape whole = { .kind = RUST_EMPTY };
	FOR_EACH(variant, &body->variants) {
		struct rust_shape own = shape_of_fields(variant->member.type, offset, type_size(type), depth);
		if (own.kind != RUST_EMPTY && whole.kind != RUST_EMPTY)
			return body->discriminant.type ? in_memory : unknown;
		whole = own.kind == RUST_EMPTY ? whole : own;
	}
	for (size_t i = 0; body->discriminant.type && i < COUNT_OF(whole.scalars); i++)
		whole.scalars[i].is_bit &= whole.scalars[i].offset != offset + body->discriminant.bit_offset / 8;
	return whole.kind == RUST_EMPTY ? unknown : whole;
}

static struct rust_shape shape_with_tag(const struct type *type, uint64_t offset, unsigned depth)
{
	const struct type_body *body = type_body(type);
	struct rust_shape tag = scalar_at(body->discriminant.type, offset + body->discriminant.bit_offset / 8);
	struct rust_shape payload = { .kind = RUST_EMPTY }, fields[2];
	bool is_doubtful = false;
	tag.scalars[0].is_bit = tag.scalars[0].size == 1 && body->variants.count == 2;
	FOR_EACH(variant, &body->variants) {
		size_t count = sized_fields(variant->member.type, offset, depth, fields);
		tag.scalars[0].is_bit &= variant->low <= 1;
		if (count == 0)
			continue;
		const struct rust_scalar *own = fields[0].scalars, *other = payload.scalars;
		if (count > 1 || fields[0].kind != RUST_SCALAR)
			return count == 1 && fields[0].kind == RUST_MEMORY ? fields[0] : in_memory;
		if (payload.kind != RUST_EMPTY &&
		    (own->offset != other->offset || own->size != other->size || own->is_float != other->is_float))
			return in_memory;
		is_doubtful |= fields[0].is_doubtful;
		payload = fields[0];
	}
	if (payload.kind == RUST_EMPTY)
		return fills(tag, offset, type_size(type)) ? tag : in_memory;
	payload.scalars[0].is_bit = false;
	payload.is_doubtful = is_doubtful;
	return pair_of(tag, payload, offset, type_size(type));
}

static bool has_own_tag(const struct type_body *body)
{
	FOR_EACH(variant, &body->variants)
		if (variant->is_default)
			return false;
	return body->discriminant.type != NULL;
}

/* An i128 is left out: its own alignment depends on the release. */
static struct rust_shape if_aligned_as_scalars(const struct type_body *body, struct rust_shape shape)
{
	uint64_t widest = widest_scalar(shape);
	bool has_scalars = shape.kind == RUST_SCALAR || shape.kind == RUST_PAIR;
	return has_scalars && widest <= 8 && body->alignment && body->alignment != widest ? in_memory : shape;
}

static struct rust_shape shape_at(const struct type *type, uint64_t offset, unsigned depth)
{
	if (type->kind == TYPE_UNKNOWN || type->kind == TYPE_UNION || depth > DEEPEST ||
	    (type_is_record(type) && !type_body(type)->is_defined))
		return unknown;
	if (!type_size(type))
		return (struct rust_shape){ .kind = RUST_EMPTY };
	if (type->kind == TYPE_ARRAY)
		return in_memory;
	if (type->kind != TYPE_STRUCT)
		return scalar_at(type, offset);
	const struct type_body *body = type_body(type);
	if (body->has_variants)
		return if_aligned_as_scalars(body, has_own_tag(body) ? shape_with_tag(type, offset, depth)
		                                                     : shape_with_niche(type, offset, depth));
	struct rust_shape shape = if_aligned_as_scalars(body, shape_of_fields(type, offset, type_size(type), depth));
	/* With #[repr(C)], a struct of one scalar is bytes. */
	shape.is_doubtful |= shape.kind == RUST_SCALAR && !rust_type_is_native(type);
	return shape.kind == RUST_EMPTY ? unknown : shape;
}

struct rust_shape rust_shape_of(const struct type *type)
{
	return shape_at(type, 0, 0);
}

static bool has_float(const struct type *type, unsigned depth)
{
	if (depth > DEEPEST || type->kind == TYPE_FLOAT || type->kind == TYPE_UNKNOWN || type->is_vector)
		return true;
	if (!type_is_record(type))
		return type->kind == TYPE_ARRAY && has_float(type->target, depth + 1);
	FOR_EACH(member, &type_body(type)->members)
		if (has_float(member->type, depth + 1))
			return true;
	FOR_EACH(variant, &type_body(type)->variants)
		if (has_float(variant->member.type, depth + 1))
			return true;
	return false;
}

bool rust_type_has_float(const struct type *type)
{
	return has_float(type, 0);
}
