#include "value/sequence.h"

static const struct layout {
	const char *tag_start;
	const char *pointer[4], *length[3]; /* paths of members; the pointer may be wrapped further */
	bool is_text;
} layouts[] = {
	{ "basic_string<char,", { "_M_dataplus", "_M_p" }, { "_M_string_length" }, true },
	{ "basic_string_view<char,", { "_M_str" }, { "_M_len" }, true },
	{ "basic_string_view<char,", { "__data_" }, { "__size_" }, true },
	{ "&str", { "data_ptr" }, { "length" }, true },
	{ "&mut str", { "data_ptr" }, { "length" }, true },
	{ "alloc::boxed::Box<str,", { "data_ptr" }, { "length" }, true },
	{ "String", { "vec", "buf" }, { "vec", "len" }, true },
	{ "&[", { "data_ptr" }, { "length" }, false },
	{ "&mut [", { "data_ptr" }, { "length" }, false },
	{ "string", { "str" }, { "len" }, true }, /* Go */
};

static bool follow_path(struct arena *arena, struct object *object, const char *const *path)
{
	for (; *path; path++)
		if (!object_find_member(arena, *object, *path, object))
			return false;
	return true;
}

/* Rust's wrappers around a buffer's pointer change from release to release. */
static bool find_pointer(struct arena *arena, struct object *object, unsigned depth)
{
	if (object->type->kind == TYPE_POINTER)
		return true;
	if (depth == 0)
		return false;
	FOR_EACH(member, &type_body(object->type)->members) {
		struct object inner = object_member(arena, *object, member);
		if (find_pointer(arena, &inner, depth - 1)) {
			*object = inner;
			return true;
		}
	}
	return false;
}

static bool has_layout(const struct type *type, const struct layout *layout)
{
	if (!type->tag || !starts_with(type->tag, layout->tag_start))
		return false;
	/* A C struct may be called string too, but not in this very form. */
	return !same_text(layout->tag_start, "string") || same_text(type->name, "string");
}

bool sequence_of(struct arena *arena, struct object object, struct sequence *sequence)
{
	for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
		struct object pointer = object, length = object;
		if (!has_layout(object.type, layout) || !follow_path(arena, &pointer, layout->pointer) ||
		    !follow_path(arena, &length, layout->length) || !find_pointer(arena, &pointer, 6))
			continue;
		*sequence = (struct sequence){ object_target(arena, pointer), object_integer(arena, length),
			                       layout->is_text };
		return true;
	}
	return false;
}
