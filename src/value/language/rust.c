/* Rust promises no layout and reorders fields, so every offset here comes from the debug info. */
#include "value/language/rust.h"

#include "value/language/recogniser.h"
#include "value/language/variants.h"

#define BUFFER_POINTER "buf.inner.ptr.*|buf.ptr.*"
#define BUFFER_CAPACITY "buf.inner.cap.*|buf.cap.*"

static struct object some_of(struct recogniser *recogniser, struct object option)
{
	const struct variant *some = variant_named(option.type, "Some");
	require(recogniser, some != NULL);
	return some ? variant_payload(recogniser->arena, option, some) : option;
}

static struct object first_in_buffer(struct recogniser *recogniser)
{
	struct object first = target_of(recogniser, recogniser->whole, BUFFER_POINTER);
	first.type = argument_of(recogniser, recogniser->whole.type, 0);
	return first;
}

/* A buffer of things without a size has no capacity. */
static const struct expr *length_in_buffer(struct recogniser *recogniser, const struct type *element)
{
	const struct expr *length = number_of(recogniser, recogniser->whole, "len");
	const struct expr *capacity = number_of(recogniser, recogniser->whole, BUFFER_CAPACITY);
	return type_size(element)
	               ? checked_length(recogniser->arena, length, is_below(recogniser->arena, capacity, length))
	               : length;
}

static void describe_vec(struct recogniser *recogniser)
{
	struct object first = first_in_buffer(recogniser);
	*recogniser->contents =
		(struct contents){ CONTENTS_ARRAY, first, .length = length_in_buffer(recogniser, first.type) };
}

static void describe_vec_deque(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole, first = first_in_buffer(recogniser);
	struct traversal *traversal = begin_traversal(recogniser, length_in_buffer(recogniser, first.type));
	const struct expr *buffer = traversal_word(arena, traversal, location_address(arena, first.location));
	const struct expr *head = traversal_word(arena, traversal, number_of(recogniser, whole, "head.*"));
	const struct expr *capacity = traversal_word(arena, traversal, number_of(recogniser, whole, BUFFER_CAPACITY));
	const struct expr *index = expr_binary(arena, OP_REMAINDER_UNSIGNED,
	                                       plus(arena, head, expr_parameter(arena, POSITION_WORD)), capacity);
	traversal->element = object_at(arena, first.type, indexed(arena, buffer, index, type_size(first.type)), 0);
	traversal->is_indexed = true;
}

static void describe_linked_list(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct traversal *traversal = begin_traversal(recogniser, number_of(recogniser, recogniser->whole, "len"));
	struct object first =
		target_of(recogniser, some_of(recogniser, part_of(recogniser, recogniser->whole, "head")), "*");
	struct links links = { offset_of(recogniser, first.type, "next"), offset_of(recogniser, first.type, "prev") };
	const struct expr *node = traverse_list(arena, traversal, location_address(arena, first.location), links);
	traversal->element = part_of(recogniser, object_at(arena, first.type, node, 0), "element");
}

/* A set is a map whose values are empty. */
static void set_entry(struct recogniser *recogniser, struct object key, struct object value)
{
	struct traversal *traversal = &recogniser->contents->traversal;
	bool is_set = starts_with(recogniser->whole.type->tag, "HashSet") ||
	              starts_with(recogniser->whole.type->tag, "BTreeSet");
	traversal->key = is_set ? (struct object){ 0 } : key;
	traversal->element = is_set ? key : value;
}

/* Each bucket has a control byte, whose top bit is clear if it is full. The buckets lie before those, in reverse. */
static void describe_hash_table(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object raw = part_of(recogniser, recogniser->whole, recogniser->path);
	const struct type *entry = argument_of(recogniser, raw.type, 0);
	const struct expr *length = number_of(recogniser, raw, "table.items");
	const struct expr *last_bucket = number_of(recogniser, raw, "table.bucket_mask");
	struct traversal *traversal =
		begin_traversal(recogniser, checked_length(arena, length, is_below(arena, last_bucket, length)));
	const struct expr *controls = traversal_word(arena, traversal, number_of(recogniser, raw, "table.ctrl.*"));
	const struct expr *last = traversal_word(arena, traversal, last_bucket);
	const struct expr *index = traversal_word(arena, traversal, expr_constant(arena, 0));
	const struct expr *full = expr_with(arena, OP_XOR, word_at(arena, plus(arena, controls, index), 0), UINT64_MAX);
	traversal_advance(traversal, index, plus(arena, index, slots_to_next_full(arena, full)));
	traversal->yields = expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, full, 7), 1);
	traversal->is_broken = is_below(arena, last, index);
	struct object pair =
		object_at(arena, entry, indexed(arena, controls, index, 0 - type_size(entry)), 0 - type_size(entry));
	set_entry(recogniser, part_of(recogniser, pair, "__0"), part_of(recogniser, pair, "__1"));
}

/* Its slots are MaybeUninit, which is laid out as what it holds. */
static struct object in_slot(struct recogniser *recogniser, struct object leaf, const char *array, size_t argument,
                             const struct expr *index)
{
	struct object first = part_of(recogniser, leaf, array);
	first.type = argument_of(recogniser, leaf.type, argument);
	return object_element(recogniser->arena, first, index);
}

/*
 * An inner node is a leaf with its edges after it. Each turn takes the edge before `index` down, or shows the entry at
 * `index`, or goes up to where it came from.
 */
static void describe_b_tree(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object map =
		recogniser->path ? part_of(recogniser, recogniser->whole, recogniser->path) : recogniser->whole;
	struct object root = some_of(recogniser, part_of(recogniser, map, "root"));
	const struct type *leaf_type = target_of(recogniser, root, "node.*").type;
	struct traversal *traversal = begin_traversal(recogniser, number_of(recogniser, map, "length"));
	const struct expr *zero = expr_constant(arena, 0), *root_height = number_of(recogniser, root, "height");
	const struct expr *node = traversal_word(arena, traversal, number_of(recogniser, root, "node.*"));
	const struct expr *height = traversal_word(arena, traversal, root_height);
	const struct expr *index = traversal_word(arena, traversal, zero);
	const struct expr *descends = traversal_word(arena, traversal, root_height);
	struct object leaf = object_at(arena, leaf_type, node, 0);
	const struct expr *used = number_of(recogniser, leaf, "len"), *lower = expr_with(arena, OP_SUBTRACT, height, 1);
	const struct expr *yields = both(arena, expr_not(arena, descends), is_below(arena, index, used));
	const struct expr *edge = word_at(arena, indexed(arena, node, index, 8), rounded_up(type_size(leaf_type), 8));
	const struct expr *parent = word_at(arena, node, offset_of(recogniser, leaf_type, "parent"));
	const struct expr *words[] = { node, height, index, descends };
	const struct expr *down[] = { edge, lower, zero, lower };
	const struct expr *on[] = { node, height, expr_with(arena, OP_ADD, index, 1), height };
	const struct expr *up[] = { parent, expr_with(arena, OP_ADD, height, 1),
		                    number_of(recogniser, leaf, "parent_idx.value.*|parent_idx.*"), zero };
	for (size_t i = 0; i < COUNT_OF(words); i++)
		traversal_advance(traversal, words[i],
		                  expr_choice(arena, descends, down[i], expr_choice(arena, yields, on[i], up[i])));
	traversal->yields = yields;
	const struct expr *room = expr_constant(arena, part_of(recogniser, leaf, "keys").type->count);
	traversal->is_broken = expr_eager_choice(arena, node, is_below(arena, room, used), expr_constant(arena, 1));
	set_entry(recogniser, in_slot(recogniser, leaf, "keys", 0, index), in_slot(recogniser, leaf, "vals", 1, index));
}

static bool is_text_name(const char *name)
{
	static const char *const names[] = { "str", "std::path::Path", "std::ffi::os_str::OsStr" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (starts_with(name, names[i]) && strchr(",>", name[strlen(names[i])]))
			return true;
	return false;
}

/* Behind a pointer with a length. `name` starts with that of what it points to. */
static void set_unsized(struct recogniser *recogniser, const char *name, struct object first, const struct expr *length)
{
	struct arena *arena = recogniser->arena;
	bool has_nul = starts_with(name, "core::ffi::c_str::CStr");
	require(recogniser, name[0] == '[' || has_nul || is_text_name(name));
	if (name[0] == '[') {
		*recogniser->contents = (struct contents){ CONTENTS_ARRAY, first, .length = length };
		return;
	}
	first.type = type_integer(arena, 1, false);
	length = has_nul ? checked_length(arena, expr_with(arena, OP_SUBTRACT, length, 1), expr_not(arena, length))
	                 : length;
	*recogniser->contents = (struct contents){ CONTENTS_TEXT, first, .length = length };
}

/* What a pointer of either width leads to, or the part of that at `path`. Its type is the template's argument. */
static void describe_target(struct recogniser *recogniser, struct object pointer, const char *path)
{
	bool is_thin = pointer.type->kind == TYPE_POINTER;
	struct object target =
		is_thin ? object_target(recogniser->arena, pointer) : target_of(recogniser, pointer, "data_ptr");
	target = path ? part_of(recogniser, target, path) : target;
	const char *arguments = strchrnul(recogniser->whole.type->tag, '<');
	if (is_thin)
		*recogniser->contents = (struct contents){ CONTENTS_HELD, target, .is_indirect = true };
	else
		set_unsized(recogniser, arguments + (*arguments != '\0'), target,
		            number_of(recogniser, pointer, "length"));
}

/* Rc and Arc point to their counts, which the value follows. */
static void describe_counted(struct recogniser *recogniser)
{
	describe_target(recogniser, part_of(recogniser, recogniser->whole, "ptr.pointer"), recogniser->path);
}

static void describe_guard(struct recogniser *recogniser)
{
	describe_target(recogniser, part_of(recogniser, recogniser->whole, recogniser->path), NULL);
}

/* The bytes of a vector or a box. */
static void describe_text(struct recogniser *recogniser)
{
	describe_adapter(recogniser);
	recogniser->contents->kind = CONTENTS_TEXT;
}

static void describe_c_string(struct recogniser *recogniser)
{
	describe_adapter(recogniser);
	if (!recogniser->has_failed)
		set_unsized(recogniser, "core::ffi::c_str::CStr", recogniser->contents->first,
		            recogniser->contents->length);
}

/* Atomic<T> keeps an integer of T's size in a wrapper that aligns it. */
static void describe_atomic(struct recogniser *recogniser)
{
	describe_holder(recogniser);
	recogniser->contents->first.type = argument_of(recogniser, recogniser->whole.type, 0);
}

static const struct library_type types[] = {
	{ "alloc::vec::Vec", describe_vec, NULL },
	{ "alloc::collections::vec_deque::VecDeque", describe_vec_deque, NULL },
	{ "alloc::collections::linked_list::LinkedList", describe_linked_list, NULL },
	{ "alloc::collections::binary_heap::BinaryHeap", describe_adapter, "data" },
	{ "alloc::collections::btree::map::BTreeMap", describe_b_tree, NULL },
	{ "alloc::collections::btree::set::BTreeSet", describe_b_tree, "map" },
	{ "std::collections::hash::map::HashMap", describe_hash_table, "base.table" },
	{ "std::collections::hash::set::HashSet", describe_hash_table, "base.map.table" },
	{ "hashbrown::map::HashMap", describe_hash_table, "table" },
	{ "hashbrown::set::HashSet", describe_hash_table, "map.table" },
	{ "alloc::rc::Rc", describe_counted, "value" },
	{ "alloc::sync::Arc", describe_counted, "data" },
	{ "core::cell::UnsafeCell", describe_holder, "value" },
	{ "core::cell::Cell", describe_holder, "value" },
	{ "core::cell::RefCell", describe_holder, "value" },
	{ "core::cell::Ref", describe_guard, "value.pointer" },
	{ "core::cell::RefMut", describe_guard, "value.pointer" },
	{ "std::sync::*::Mutex", describe_holder, "data" },
	{ "std::sync::*::RwLock", describe_holder, "data" },
	{ "std::sync::*::MutexGuard", describe_holder, "lock" },
	{ "std::sync::*::RwLockWriteGuard", describe_holder, "lock" },
	{ "std::sync::*::RwLockReadGuard", describe_guard, "data.pointer" },
	{ "core::pin::Pin", describe_holder, "pointer|__pointer" },
	{ "core::num::nonzero::NonZero*", describe_holder, "*" },
	{ "core::sync::atomic::AtomicBool", describe_atomic_bool, "*" },
	{ "core::sync::atomic::Atomic[IUP]*", describe_holder, "*" },
	{ "core::sync::atomic::Atomic", describe_atomic, "*" },
	{ "std::path::PathBuf", describe_adapter, "inner" },
	{ "std::ffi::os_str::OsString", describe_text, "inner.inner" },
	{ "alloc::ffi::c_str::CString", describe_c_string, "inner" },
};

/* The name of what a reference or a Box points to, with whatever follows it; else NULL. */
static const char *owned_or_borrowed(const char *name)
{
	static const char *const prefixes[] = { "&mut ", "&", "alloc::boxed::Box<" };
	for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return NULL;
}

/* In an inlined copy, rustc may describe a parameter that is a slice as a raw pointer. */
static const char *raw_target(const char *name)
{
	return starts_with(name, "*const ") || starts_with(name, "*mut ") ? strchr(name, ' ') + 1 : NULL;
}

static void describe_pointer(struct recogniser *recogniser, const char *target)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole;
	if (whole.type->kind == TYPE_POINTER)
		*recogniser->contents =
			(struct contents){ CONTENTS_HELD, object_target(arena, whole), .is_indirect = true };
	else
		set_unsized(recogniser, target, target_of(recogniser, whole, "data_ptr"),
		            number_of(recogniser, whole, "length"));
}

bool rust_contents_of(struct arena *arena, struct object object, struct contents *contents)
{
	const struct type *type = object.type;
	const char *target =
		type->kind == TYPE_POINTER || type->kind == TYPE_STRUCT ? owned_or_borrowed(type->name) : NULL;
	if (!target && type->kind == TYPE_STRUCT)
		target = raw_target(type->name);
	if (target) {
		struct recogniser recogniser = { arena, object, .contents = contents };
		describe_pointer(&recogniser, target);
		return !recogniser.has_failed;
	}
	if (type->kind == TYPE_STRUCT && type->name[0] == '(' && has_numbered_fields(type)) {
		contents->kind = CONTENTS_TUPLE;
		FOR_EACH(member, &type_body(type)->members)
			PUSH(arena, &contents->parts, { .object = object_member(arena, object, member) });
		return true;
	}
	return recognise(arena, object, template_name(arena, type, ""), types, COUNT_OF(types), contents);
}
