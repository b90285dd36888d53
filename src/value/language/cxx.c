/* This file has the table, and the types that hold one thing or a few. cxx_containers.c has the others. */
#include "value/language/cxx.h"

#include "value/language/cxx_containers.h"

static void describe_optional(struct recogniser *recogniser)
{
	describe_holder(recogniser);
	recogniser->contents->is_empty = expr_not(
		recogniser->arena, number_of(recogniser, recogniser->whole, "_M_payload._M_engaged|__engaged_"));
	recogniser->contents->empty_word = "nullopt";
}

/* One of no elements has a stand-in for them. */
static void describe_array(struct recogniser *recogniser)
{
	const struct type *type = recogniser->whole.type;
	describe_holder(recogniser);
	if (ends_with(type->tag, ", 0>") || ends_with(type->tag, ", 0UL>"))
		recogniser->contents->first.type =
			type_array(recogniser->arena, type_integer(recogniser->arena, 1, false), true, 0);
	require(recogniser, recogniser->contents->first.type->kind == TYPE_ARRAY);
}

static bool owns_array(const struct type *type)
{
	const struct type_body *body = type_body(type);
	const struct type *owned = body->template_arguments.count ? body->template_arguments.items[0].type : NULL;
	return !owned || owned->kind == TYPE_ARRAY;
}

/* Where the target cannot be shown, or its length is not known, it holds the plain pointer. */
static void describe_pointer(struct recogniser *recogniser, struct object pointer)
{
	struct contents *contents = recogniser->contents;
	require(recogniser, pointer.type->kind == TYPE_POINTER);
	if (recogniser->has_failed)
		return;
	bool is_followed = type_size(pointer.type->target) && !owns_array(recogniser->whole.type);
	*contents = (struct contents){ CONTENTS_HELD, is_followed ? object_target(recogniser->arena, pointer) : pointer,
		                       .is_indirect = is_followed, .empty_word = "nullptr",
		                       .address = object_integer(recogniser->arena, pointer) };
	contents->is_empty = expr_not(recogniser->arena, contents->address);
}

static void describe_smart_pointer(struct recogniser *recogniser)
{
	describe_pointer(recogniser, part_of(recogniser, recogniser->whole, recogniser->path));
}

/* libc++ counts the owners after the first. */
static void describe_weak_pointer(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	describe_smart_pointer(recogniser);
	const char *counts = "_M_refcount._M_pi|__cntrl_";
	struct object control = target_of(recogniser, recogniser->whole, counts);
	bool is_libcxx = starts_with(type_body(recogniser->whole.type)->full_name, "std::__1::");
	/* Its count follows the vtable's pointer, though the debug info may only declare the class. */
	struct object count = { type_integer(arena, is_libcxx ? 8 : 4, true),
		                location_part(arena, control.location, 64, 0), 0 };
	recogniser->contents->is_empty = expr_choice(
		arena, number_of(recogniser, recogniser->whole, counts),
		expr_with(arena, OP_LESS, object_integer(arena, count), !is_libcxx), expr_constant(arena, 1));
	if (!recogniser->has_failed)
		recogniser->contents->address =
			only_if(arena, expr_not(arena, recogniser->contents->is_empty), recogniser->contents->address);
}

/* Each element is in a base class of its own, whose template arguments are its index and its type. */
static void collect_elements(struct recogniser *recogniser, struct object tuple, unsigned depth, part_list *parts)
{
	enum { LONGEST = 64 };
	struct arena *arena = recogniser->arena;
	const char *tag = tuple.type->tag ? tuple.type->tag : "";
	if (!starts_with(tag, "_Head_base<") && !starts_with(tag, "__tuple_leaf<")) {
		require(recogniser, depth < LONGEST && type_body(tuple.type)->is_defined);
		FOR_EACH(member, &type_body(tuple.type)->members)
			if (!recogniser->has_failed)
				collect_elements(recogniser, object_member(arena, tuple, member), depth + 1, parts);
		return;
	}
	size_t index = strtoul(strchr(tag, '<') + 1, NULL, 10);
	require(recogniser, index < LONGEST && type_body(tuple.type)->members.count == 1);
	while (!recogniser->has_failed && parts->count <= index)
		PUSH(arena, parts, { 0 });
	if (!recogniser->has_failed)
		parts->items[index].object = object_member(arena, tuple, type_body(tuple.type)->members.items);
}

static part_list elements_of(struct recogniser *recogniser, struct object tuple)
{
	part_list parts = { 0 };
	collect_elements(recogniser, tuple, 0, &parts);
	FOR_EACH(part, &parts)
		require(recogniser, part->object.type != NULL);
	return parts;
}

static void describe_tuple(struct recogniser *recogniser)
{
	recogniser->contents->kind = CONTENTS_TUPLE;
	recogniser->contents->parts = elements_of(recogniser, recogniser->whole);
}

static void describe_pointer_in_tuple(struct recogniser *recogniser)
{
	part_list parts = elements_of(recogniser, part_of(recogniser, recogniser->whole, recogniser->path));
	require(recogniser, parts.count == 2);
	if (parts.count == 2 && !recogniser->has_failed)
		describe_pointer(recogniser, parts.items[0].object);
}

/*
 * The alternatives are a chain of unions, each with one of them and the rest. That is surer than the variant's own
 * template arguments, which gcc leaves out.
 */
static void describe_variant(struct recogniser *recogniser)
{
	enum { MOST_ALTERNATIVES = 256 };
	struct arena *arena = recogniser->arena;
	struct contents *contents = recogniser->contents;
	struct object rest = part_of(recogniser, recogniser->whole, recogniser->path);
	struct object index = part_of(recogniser, recogniser->whole, "_M_index|__impl.__index|__impl_.__index");
	const struct expr *chosen = location_read(arena, index.location, object_bits(index));
	for (struct object first = rest;
	     contents->parts.count < MOST_ALTERNATIVES && find_path(arena, &first, "_M_first|__head"); first = rest) {
		/* libstdc++ keeps one with a destructor in a buffer of bytes. */
		struct object alternative = first;
		if (!find_path(arena, &alternative, "__value"))
			alternative.type = argument_of(recogniser, first.type, 0);
		PUSH(arena, &contents->parts,
		     { alternative, expr_with(arena, OP_EQUAL, chosen, contents->parts.count) });
		rest = part_of(recogniser, rest, "_M_rest|__tail");
	}
	require(recogniser, contents->parts.count > 0);
	contents->kind = CONTENTS_CHOICE;
	contents->is_empty = expr_with(arena, OP_EQUAL, chosen, low_bits(UINT64_MAX, object_bits(index)));
	contents->empty_word = "valueless";
}

/* Names are without std:: and the libraries' inline namespaces. Of two paths, the first is libstdc++'s. */
static const struct library_type types[] = {
	{ "basic_string", describe_cxx_string, NULL },
	{ "basic_string_view", describe_cxx_string_view, NULL },
	{ "vector", describe_cxx_vector, NULL },
	{ "vector", describe_cxx_bit_vector, NULL },
	{ "array", describe_array, "_M_elems|__elems_" },
	{ "span", describe_cxx_span, NULL },
	{ "initializer_list", describe_cxx_span, NULL },
	{ "deque", describe_libstdcxx_deque, NULL },
	{ "deque", describe_libcxx_deque, NULL },
	{ "list", describe_cxx_list, NULL },
	{ "forward_list", describe_cxx_forward_list, NULL },
	{ "map", describe_cxx_tree, NULL },
	{ "set", describe_cxx_tree, NULL },
	{ "multi[ms][ae][pt]", describe_cxx_tree, NULL },
	{ "unordered_*", describe_cxx_hash_table, NULL },
	{ "stack", describe_adapter, "c" },
	{ "queue", describe_adapter, "c" },
	{ "priority_queue", describe_adapter, "c" },
	{ "*filesystem::*path", describe_adapter, "_M_pathname|__pn_" },
	{ "optional", describe_optional, "_M_payload._M_payload._M_value|__val_" },
	{ "variant", describe_variant, "_M_u|__impl.__data|__impl_.__data" },
	{ "tuple", describe_tuple, NULL },
	{ "unique_ptr", describe_pointer_in_tuple, "_M_t._M_t" },
	{ "unique_ptr", describe_smart_pointer, "__ptr_.^.__value_|__ptr_" },
	{ "shared_ptr", describe_smart_pointer, "_M_ptr|__ptr_" },
	{ "weak_ptr", describe_weak_pointer, "_M_ptr|__ptr_" },
	{ "reference_wrapper", describe_reference, "_M_data|__f_" },
	{ "atomic", describe_holder, "_M_i|_M_fp|_M_b._M_p|_M_base._M_i|__a_.__a_value" },
};

bool cxx_contents_of(struct arena *arena, struct object object, struct contents *contents)
{
	static const char *const prefixes[] = { "std::__cxx11::", "std::__1::", "std::" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *name = template_name(arena, object.type, prefixes[i]);
		if (name)
			return recognise(arena, object, name + strlen(prefixes[i]), types, COUNT_OF(types), contents);
	}
	return false;
}
