#include "value/language/variants.h"

#include "value/language/shorthand.h"

const struct variant *variant_named(const struct type *type, const char *name)
{
	FOR_EACH(variant, &type_body(type)->variants)
		if (same_text(variant->member.name, name))
			return variant;
	return NULL;
}

static const struct expr *has_discriminant(struct arena *arena, struct object whole, const struct variant *variant)
{
	struct object discriminant = object_member(arena, whole, &type_body(whole.type)->discriminant);
	unsigned bits = object_bits(discriminant);
	const struct expr *matches =
		expr_with(arena, OP_EQUAL, location_read(arena, discriminant.location, MIN(bits, 64)), variant->low);
	if (bits <= 64)
		return matches;
	return both(arena, matches, expr_with(arena, OP_EQUAL, object_high_word(arena, discriminant), variant->high));
}

const struct expr *variant_is_chosen(struct arena *arena, struct object whole, const struct variant *variant)
{
	if (!variant->is_default)
		return has_discriminant(arena, whole, variant);
	const struct expr *is_other = NULL;
	FOR_EACH(other, &type_body(whole.type)->variants) {
		const struct expr *matches = other == variant ? NULL : has_discriminant(arena, whole, other);
		if (matches)
			is_other = is_other ? either(arena, is_other, matches) : matches;
	}
	return is_other ? expr_not(arena, is_other) : expr_constant(arena, 1);
}

bool has_numbered_fields(const struct type *type)
{
	return type_body(type)->members.count && same_text(type_body(type)->members.items[0].name, "__0");
}

struct object variant_payload(struct arena *arena, struct object whole, const struct variant *variant)
{
	struct object fields = object_member(arena, whole, &variant->member);
	const struct type_body *body = type_body(fields.type);
	return body->members.count == 1 && has_numbered_fields(fields.type)
	               ? object_member(arena, fields, body->members.items)
	               : fields;
}
