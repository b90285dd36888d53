#include "value/classes.h"

#include "base/text.h"

struct base_search {
	struct arena *arena;
	const struct type *wanted;
	const struct expr *address; /* of the first that was found */
	bool is_virtual, is_ambiguous;
};

/* Each unit may have a copy of a class. */
static bool is_same_class(const struct type *left, const struct type *right)
{
	return type_body(left) == type_body(right) ||
	       (type_body(left)->full_name && same_text(type_body(left)->full_name, type_body(right)->full_name));
}

static void find_base(struct base_search *search, struct object derived, bool is_virtual, unsigned depth)
{
	enum { DEEPEST = 16 };
	FOR_EACH(member, &type_body(derived.type)->members) {
		if (!member->is_base || depth == DEEPEST)
			continue;
		struct object base = object_member(search->arena, derived, member);
		bool is_shared = is_virtual || member->is_virtual_base;
		if (!is_same_class(base.type, search->wanted)) {
			find_base(search, base, is_shared, depth + 1);
		} else if (search->address) {
			search->is_ambiguous |= !(search->is_virtual && member->is_virtual_base);
		} else {
			search->address = location_address(search->arena, base.location);
			search->is_virtual = is_shared;
		}
	}
}

static struct base_search base_within(struct arena *arena, const struct type *derived, const struct expr *address,
                                      const struct type *base)
{
	struct base_search search = { .arena = arena, .wanted = base };
	if (type_is_record(derived) && type_is_record(base))
		find_base(&search, (struct object){ derived, location_memory(arena, address, SPACE_OWN), 0 }, false, 0);
	return search;
}

struct error *pointer_convert(struct arena *arena, struct object *pointer, const struct type *to)
{
	if (pointer->location->kind == LOCATION_ENTRY) {
		pointer->location = pointer->location->target;
		TRY(pointer_convert(arena, pointer, to));
		pointer->location = location_at_entry(arena, pointer->location);
		return NULL;
	}
	const struct type *from = pointer->type->target;
	const struct expr *address = object_integer(arena, *pointer), *null = expr_constant(arena, 0);
	struct base_search up = base_within(arena, from, address, to->target);
	struct base_search down = base_within(arena, to->target, null, from);
	if (up.is_ambiguous || down.is_ambiguous)
		return error_hint(
			error_new("%s cannot be cast to %s, as the base is there twice", pointer->type->name, to->name),
			"cast it to a class between them first");
	if (down.is_virtual)
		return error_hint(error_new("%s is a virtual base of %s, so its place there is not fixed", from->name,
		                            to->target->name),
		                  "*p shows all of an object that has virtual functions");
	const struct expr *moved = up.address     ? up.address
	                           : down.address ? expr_binary(arena, OP_SUBTRACT, address, down.address)
	                                          : address;
	pointer->type = to;
	if (!expr_equal(moved, address))
		pointer->location = location_value(arena, expr_choice(arena, address, moved, null));
	return NULL;
}
