#include "value/view/by_type.h"

#include "value/language/counted_string.h"
#include "value/language/shorthand.h"
#include "value/view/bytes.h"
#include "value/view/field_names.h"
#include "value/view/names.h"

static bool succeeded(struct error *error)
{
	error_free(error);
	return !error;
}

/* A func value points to a closure, which starts with the address of its code. */
static struct object code_of_closure(struct arena *arena, struct object func)
{
	const struct expr *closure = object_integer(arena, func);
	return (struct object){ type_integer(arena, 8, false),
		                location_value(arena, only_if(arena, closure, word_at(arena, closure, 0))), 0 };
}

bool view_by_type(struct arena *arena, struct object object, bool is_in_union, struct view *view)
{
	const struct type *type = object.type;
	struct sequence string;
	if (type->field_names) {
		*view = view_of_one(arena, object, &field_names_renderer);
		view->data = type->field_names;
		return true;
	}
	switch (type->kind) {
	case TYPE_INTEGER:
		if (type->is_code_point)
			return view_code_point(arena, object, view);
		return type->is_network_order && succeeded(view_big_endian(arena, object, view));
	case TYPE_ENUM:
		return view_flags(arena, object, view);
	case TYPE_POINTER:
		if (type->go_kind == GO_FUNC)
			return succeeded(view_symbol(arena, code_of_closure(arena, object), view));
		return type->target->kind == TYPE_FUNCTION && succeeded(view_symbol(arena, object, view));
	case TYPE_STRUCT:
		if (is_in_union || !counted_string_of(arena, object, &string))
			return false;
		*view = view_of_one(arena, view_characters(arena, string.first.location, string.length), NULL);
		return true;
	default:
		return false;
	}
}
