/* Go's linker describes the runtime's structs again for each type of map, with its keys and values in them. */
#include "value/language/go.h"

#include "value/language/recogniser.h"

enum { SLOTS = 8 };

/* In a type's descriptor. */
enum { NAME_AT = 40 };

#define BEING_WRITTEN FAULT("the map is being written to")

static void describe_sequence(struct recogniser *recogniser, enum contents_kind kind, const char *pointer)
{
	struct arena *arena = recogniser->arena;
	const struct expr *length = number_of(recogniser, recogniser->whole, "len");
	*recogniser->contents =
		(struct contents){ kind, target_of(recogniser, recogniser->whole, pointer),
		                   .length = checked_length(arena, length, expr_with(arena, OP_LESS, length, 0)) };
	if (kind == CONTENTS_ARRAY)
		recogniser->contents->address = number_of(recogniser, recogniser->whole, pointer);
}

/* A map keeps a large key or value elsewhere, and a pointer to it in the slot. */
static struct object in_slot(struct recogniser *recogniser, struct object slot, const struct type *type)
{
	enum { LARGEST_IN_SLOT = 128 };
	if (type_size(type) > LARGEST_IN_SLOT && slot.type->kind == TYPE_POINTER)
		slot = object_target(recogniser->arena, slot);
	require(recogniser, type_size(slot.type) == type_size(type));
	return slot;
}

static struct object element_of(struct recogniser *recogniser, struct object array, const struct expr *index)
{
	require(recogniser, array.type->kind == TYPE_ARRAY && array.type->count == SLOTS);
	if (recogniser->has_failed)
		return array;
	return object_element(recogniser->arena, object_target(recogniser->arena, array), index);
}

static struct traversal *begin_map(struct recogniser *recogniser, const struct expr *count,
                                   const struct expr *is_written)
{
	struct arena *arena = recogniser->arena;
	const struct expr *map = object_integer(arena, recogniser->whole);
	return begin_traversal(recogniser, only_if(arena, map, expr_unless(arena, count, is_written, BEING_WRITTEN)));
}

/* `full` has the top bit of each full slot's byte. Sets what the turn yields, and returns the next such slot, or more.
 */
static const struct expr *visit_slot(struct arena *arena, struct traversal *traversal, const struct expr *full,
                                     const struct expr *slot)
{
	full = expr_binary(arena, OP_SHIFT_RIGHT, full, expr_with(arena, OP_MULTIPLY, slot, 8));
	traversal->yields = expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, full, 7), 1);
	return plus(arena, slot, slots_to_next_full(arena, full));
}

/*
 * Up to Go 1.23: an array of buckets, each with a chain of more. While the map grows, some entries are still in the old
 * array, so that comes first. A byte of 5 or more marks an entry; the lower ones mean empty, or moved.
 */
static void describe_buckets(struct recogniser *recogniser, struct object map)
{
	enum { IS_WRITTEN = 4, GROWS_TO_SAME_SIZE = 8, LEAST_HASH = 5 };
	struct arena *arena = recogniser->arena;
	const struct expr *flags = number_of(recogniser, map, "flags"), *zero = expr_constant(arena, 0);
	struct traversal *traversal =
		begin_map(recogniser, number_of(recogniser, map, "count"), expr_with(arena, OP_AND, flags, IS_WRITTEN));
	const struct type *type = target_of(recogniser, map, "buckets").type;
	const struct expr *old = number_of(recogniser, map, "oldbuckets"), *new = number_of(recogniser, map, "buckets");
	const struct expr *size = expr_binary(arena, OP_SHIFT_LEFT, expr_constant(arena, type_size(type)),
	                                      number_of(recogniser, map, "B"));
	const struct expr *old_size = expr_binary(arena, OP_SHIFT_RIGHT, size,
	                                          expr_not(arena, expr_with(arena, OP_AND, flags, GROWS_TO_SAME_SIZE)));
	const struct expr *first = expr_eager_choice(arena, old, old, new);

	const struct expr *head = traversal_word(arena, traversal, first),
			  *bucket = traversal_word(arena, traversal, first);
	const struct expr *slot = traversal_word(arena, traversal, zero);
	const struct expr *end =
		traversal_word(arena, traversal, plus(arena, first, expr_eager_choice(arena, old, old_size, size)));
	const struct expr *later = traversal_word(arena, traversal, expr_eager_choice(arena, old, new, zero));
	const struct expr *later_size = traversal_word(arena, traversal, size);
	struct object current = object_at(arena, type, bucket, 0);
	const struct expr *hashes = word_at(arena, bucket, offset_of(recogniser, type, "tophash"));
	const struct expr *raised = expr_with(arena, OP_ADD, expr_with(arena, OP_AND, hashes, EACH_BYTE(0x7f)),
	                                      EACH_BYTE(0x80 - LEAST_HASH));
	const struct expr *next_slot = visit_slot(arena, traversal, either(arena, raised, hashes), slot);
	const struct expr *stays = expr_with(arena, OP_LESS_UNSIGNED, next_slot, SLOTS);
	const struct expr *chained =
		expr_eager_choice(arena, stays, bucket, number_of(recogniser, current, "overflow"));
	const struct expr *next_head =
		expr_eager_choice(arena, chained, head, expr_with(arena, OP_ADD, head, type_size(type)));
	const struct expr *is_at_end = equals(arena, next_head, end);
	next_head = expr_eager_choice(arena, is_at_end, later, next_head);
	traversal_advance(traversal, head, next_head);
	traversal_advance(traversal, bucket, expr_eager_choice(arena, chained, chained, next_head));
	traversal_advance(traversal, slot, expr_eager_choice(arena, stays, next_slot, zero));
	traversal_advance(traversal, end, expr_eager_choice(arena, is_at_end, plus(arena, later, later_size), end));
	traversal_advance(traversal, later, expr_eager_choice(arena, is_at_end, zero, later));
	traversal->is_broken = expr_not(arena, bucket);
	const struct type *whole = recogniser->whole.type;
	traversal->key =
		in_slot(recogniser, element_of(recogniser, part_of(recogniser, current, "keys"), slot), whole->map_key);
	traversal->element = in_slot(recogniser, element_of(recogniser, part_of(recogniser, current, "values"), slot),
	                             whole->map_value);
}

/*
 * From Go 1.24: a directory of tables, each an array of groups, whose control bytes have the top bit clear for a full
 * slot. A table may be in the directory several times in a row. A small map has one group in place of a directory. A
 * turn that has no group left takes the next table.
 */
static void describe_groups(struct recogniser *recogniser, struct object map)
{
	struct arena *arena = recogniser->arena;
	struct traversal *traversal =
		begin_map(recogniser, number_of(recogniser, map, "used"), number_of(recogniser, map, "writing"));
	const struct expr *directory = number_of(recogniser, map, "dirPtr"),
			  *tables = number_of(recogniser, map, "dirLen");
	const struct expr *zero = expr_constant(arena, 0);
	const struct expr *entry = traversal_word(arena, traversal, directory);
	const struct expr *end = traversal_word(arena, traversal, indexed(arena, directory, tables, 8));
	const struct expr *depth = traversal_word(arena, traversal, number_of(recogniser, map, "globalDepth"));
	const struct expr *group = traversal_word(arena, traversal, directory);
	const struct expr *left = traversal_word(arena, traversal, expr_not(arena, tables));
	const struct expr *slot = traversal_word(arena, traversal, zero);

	const struct type *pointer = target_of(recogniser, map, "dirPtr").type;
	require(recogniser, pointer->kind == TYPE_POINTER);
	if (recogniser->has_failed)
		return;
	struct object table = object_target(arena, object_at(arena, pointer, entry, 0));
	struct object current = object_at(arena, target_of(recogniser, table, "groups.data").type, group, 0);
	const struct expr *full =
		only_if(arena, left, expr_with(arena, OP_XOR, number_of(recogniser, current, "ctrl"), UINT64_MAX));
	const struct expr *next_slot = visit_slot(arena, traversal, full, slot);
	const struct expr *leaves = expr_not(arena, expr_with(arena, OP_LESS_UNSIGNED, next_slot, SLOTS));
	const struct expr *repeats = expr_binary(arena, OP_SHIFT_LEFT, expr_constant(arena, 1),
	                                         minus(arena, depth, number_of(recogniser, table, "localDepth")));
	traversal_advance(traversal, entry, expr_choice(arena, left, entry, indexed(arena, entry, repeats, 8)));
	traversal_advance(traversal, group,
	                  expr_choice(arena, left, indexed(arena, group, leaves, type_size(current.type)),
	                              number_of(recogniser, table, "groups.data")));
	traversal_advance(traversal, left,
	                  expr_choice(arena, left, minus(arena, left, leaves),
	                              expr_with(arena, OP_ADD, number_of(recogniser, table, "groups.lengthMask"), 1)));
	traversal_advance(traversal, slot, expr_eager_choice(arena, leaves, zero, next_slot));
	traversal->is_broken = expr_not(arena, either(arena, left, is_below(arena, entry, end)));
	struct object pair = element_of(recogniser, part_of(recogniser, current, "slots"), slot);
	traversal->key = in_slot(recogniser, part_of(recogniser, pair, "key"), recogniser->whole.type->map_key);
	traversal->element = in_slot(recogniser, part_of(recogniser, pair, "elem"), recogniser->whole.type->map_value);
}

static void describe_map(struct recogniser *recogniser)
{
	const struct type *type = recogniser->whole.type;
	require(recogniser, type->kind == TYPE_POINTER && type->map_key && type->target->tag);
	if (recogniser->has_failed)
		return;
	struct object map = object_target(recogniser->arena, recogniser->whole);
	if (starts_with(type->target->tag, "hash<"))
		describe_buckets(recogniser, map);
	else
		describe_groups(recogniser, map);
}

/* One with methods has their table first, and that has the type. */
static void describe_interface(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole;
	const struct expr *head = number_of(recogniser, whole, "tab|_type"), *descriptor = head;
	if (same_text(whole.type->tag, "runtime.iface"))
		descriptor =
			only_if(arena, head, number_of(recogniser, target_of(recogniser, whole, "tab"), "Type|_type"));
	*recogniser->contents =
		(struct contents){ CONTENTS_INTERFACE, part_of(recogniser, whole, "data"),
		                   .is_empty = expr_not(arena, head), .empty_word = "nil", .address = descriptor };
}

bool go_contents_of(struct arena *arena, struct object object, struct contents *contents)
{
	struct recogniser recogniser = { arena, object, contents, .path = "v" };
	const char *tag = object.type->tag;
	if (object.type->go_kind == GO_STRING)
		describe_sequence(&recogniser, CONTENTS_TEXT, "str");
	else if (object.type->go_kind == GO_SLICE)
		describe_sequence(&recogniser, CONTENTS_ARRAY, "array");
	else if (object.type->go_kind == GO_MAP)
		describe_map(&recogniser);
	else if (object.type->go_kind == GO_INTERFACE)
		describe_interface(&recogniser);
	else if (same_text(tag, "sync/atomic.Bool"))
		describe_atomic_bool(&recogniser);
	else if (tag && starts_with(tag, "sync/atomic."))
		describe_holder(&recogniser);
	else
		return false;
	return !recogniser.has_failed;
}

struct object go_interface_value(struct arena *arena, const struct type *type, const struct expr *descriptor,
                                 const struct expr *data)
{
	if (type_size(type) != 8 || (!type_is_record(type) && type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER))
		return object_at(arena, type, data, 0);
	const struct expr *is_direct = expr_with(
		arena, OP_AND, expr_load(arena, expr_with(arena, OP_ADD, descriptor, GO_TYPE_FLAGS_AT), 4, SPACE_OWN),
		GO_TYPE_IS_DIRECT);
	/* Adding the two keeps each load behind the word from being made for both. */
	const struct expr *word = plus(arena, only_if(arena, is_direct, data),
	                               only_if(arena, expr_not(arena, is_direct), word_at(arena, data, 0)));
	return (struct object){ type, location_value(arena, word), 0 };
}

/* A name is a byte of flags, a length of 7 bits to a byte, and the characters. A type may borrow its pointer's name. */
struct sequence go_type_name(struct arena *arena, const dynamic_type_list *types, const struct expr *descriptor)
{
	const struct type *byte = type_integer(arena, 1, false);
	const struct expr *start = expr_address(arena, types->start);
	const struct expr *into = expr_with(arena, OP_SUBTRACT, descriptor, types->start),
			  *at = plus(arena, start, into);
	const struct expr *flags = object_integer(arena, object_at(arena, byte, at, GO_TYPE_FLAGS_AT));
	const struct expr *has_star = expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, flags, 1), 1);
	const struct expr *name =
		plus(arena, start, object_integer(arena, object_at(arena, type_integer(arena, 4, true), at, NAME_AT)));
	const struct expr *first = object_integer(arena, object_at(arena, byte, name, 1));
	const struct expr *is_long = expr_with(arena, OP_SHIFT_RIGHT, first, 7);
	const struct expr *second = only_if(arena, is_long, object_integer(arena, object_at(arena, byte, name, 2)));
	const struct expr *length =
		indexed(arena, minus(arena, expr_with(arena, OP_AND, first, 0x7f), has_star), second, 0x80);
	const struct expr *is_own = expr_with(arena, OP_LESS_UNSIGNED, into, types->end - types->start);
	return (struct sequence){ object_at(arena, byte, plus(arena, name, plus(arena, is_long, has_star)), 2),
		                  expr_unless(arena, length, expr_not(arena, is_own), UNKNOWN_TYPE), true };
}
