/*
 * A container's own members are found by name. Its nodes are laid out by each library's ABI, which has not changed
 * since C++11, and the debug info often only declares them. So their links are at fixed offsets:
 *
 *                libstdc++                                libc++
 *     list       next, previous, value                    previous, next, value
 *     tree       colour, parent, left, right, value       left, right, parent, a byte of colour, value
 *     hash       next, value                              next, hash, value
 */
#include "value/language/cxx_containers.h"

/* libc++ before 20 keeps a member and its allocator in a compressed pair. */
#define PAIRED ".^.__value_"

static bool is_libcxx(const struct recogniser *recogniser)
{
	return starts_with(type_body(recogniser->whole.type)->full_name, "std::__1::");
}

static const struct type *sized(struct recogniser *recogniser, const struct type *type)
{
	require(recogniser, type_size(type) != 0);
	return type_size(type) ? type : type_character(recogniser->arena);
}

static void set_elements(struct recogniser *recogniser, struct object first, const struct expr *length, bool is_string)
{
	first.type = sized(recogniser, first.type);
	bool is_text = is_string && first.type->size == 1;
	*recogniser->contents = (struct contents){ is_text ? CONTENTS_TEXT : CONTENTS_ARRAY, first, .length = length };
}

/*
 * libc++'s string has three words. If its lowest bit is set they are the capacity, the length and the address. Else the
 * rest of the first byte is the length, and the characters follow it.
 */
static void describe_libcxx_string(struct recogniser *recogniser)
{
	enum { SIZE = 24 };
	struct arena *arena = recogniser->arena;
	const struct type *type = recogniser->whole.type;
	const struct location *place = recogniser->whole.location;
	const struct type *character =
		starts_with(type->tag, "basic_string<char,") ? type_character(arena) : argument_of(recogniser, type, 0);
	uint64_t width = type_size(sized(recogniser, character));
	/* An allocator that has a state comes last. */
	require(recogniser, type_body(type)->members.count || type_size(type) == SIZE);
	if (type_body(type)->members.count)
		require(recogniser, offset_of(recogniser, type, "__r_" PAIRED ".__l.__data_|__rep_.__l.__data_") == 16);
	const struct expr *first_byte = location_read(arena, place, 8),
			  *is_long = expr_with(arena, OP_AND, first_byte, 1);
	const struct expr *short_length = expr_with(arena, OP_SHIFT_RIGHT, first_byte, 1);
	const struct expr *is_too_long =
		expr_not(arena, expr_with(arena, OP_LESS_UNSIGNED, short_length, SIZE / width - 1));
	const struct expr *address =
		expr_eager_choice(arena, is_long, location_read(arena, location_part(arena, place, 128, 64), 64),
	                          expr_with(arena, OP_ADD, location_address(arena, place), width));
	const struct expr *length =
		expr_eager_choice(arena, is_long, location_read(arena, location_part(arena, place, 64, 64), 64),
	                          checked_length(arena, short_length, is_too_long));
	set_elements(recogniser, object_at(arena, character, address, 0), length, true);
}

void describe_cxx_string(struct recogniser *recogniser)
{
	if (is_libcxx(recogniser))
		describe_libcxx_string(recogniser);
	else
		set_elements(recogniser, target_of(recogniser, recogniser->whole, "_M_dataplus._M_p"),
		             number_of(recogniser, recogniser->whole, "_M_string_length"), true);
}

void describe_cxx_string_view(struct recogniser *recogniser)
{
	set_elements(recogniser, target_of(recogniser, recogniser->whole, "_M_str|__data_|__data"),
	             number_of(recogniser, recogniser->whole, "_M_len|__size_|__size"), true);
}

void describe_cxx_vector(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole, first = target_of(recogniser, whole, "_M_impl._M_start|__begin_");
	const struct expr *start = number_of(recogniser, whole, "_M_impl._M_start|__begin_");
	const struct expr *end = number_of(recogniser, whole, "_M_impl._M_finish|__end_");
	const struct expr *room = number_of(recogniser, whole, "_M_impl._M_end_of_storage|__end_cap_" PAIRED "|__cap_");
	uint64_t size = type_size(sized(recogniser, first.type));
	const struct expr *bytes = minus(arena, end, start),
			  *length = expr_with(arena, OP_DIVIDE_UNSIGNED, bytes, size);
	const struct expr *is_odd =
		either(arena, is_below(arena, end, start), expr_with(arena, OP_REMAINDER_UNSIGNED, bytes, size));
	is_odd = room->kind == EXPR_MISSING ? is_odd : either(arena, is_odd, is_below(arena, room, end));
	set_elements(recogniser, first, checked_length(arena, length, is_odd), false);
}

void describe_cxx_bit_vector(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole;
	const struct expr *start = number_of(recogniser, whole, "_M_impl._M_start._M_p|__begin_");
	const struct expr *length = number_of(recogniser, whole, "_M_impl._M_finish._M_offset|__size_");
	require(recogniser, starts_with(whole.type->tag, "vector<bool,"));
	if (!is_libcxx(recogniser)) {
		const struct expr *end = number_of(recogniser, whole, "_M_impl._M_finish._M_p");
		length = checked_length(arena, indexed(arena, length, minus(arena, end, start), 8),
		                        is_below(arena, end, start));
	}
	struct traversal *traversal = begin_traversal(recogniser, length);
	const struct expr *position = expr_parameter(arena, POSITION_WORD);
	const struct expr *word = word_at(arena,
	                                  indexed(arena, traversal_word(arena, traversal, start),
	                                          expr_with(arena, OP_SHIFT_RIGHT, position, 6), 8),
	                                  0);
	const struct expr *bit = expr_binary(arena, OP_SHIFT_RIGHT, word, expr_with(arena, OP_AND, position, 63));
	traversal->element = (struct object){ type_builtin(arena, "bool"),
		                              location_value(arena, expr_with(arena, OP_AND, bit, 1)), 0 };
	traversal->is_indexed = true;
}

/* A span of a fixed extent has that only in its type. */
void describe_cxx_span(struct recogniser *recogniser)
{
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole, length = whole;
	const struct type_body *body = type_body(whole.type);
	bool is_stored = find_path(arena, &length, "_M_extent._M_extent_value|_M_len|__size_|__size");
	require(recogniser, is_stored || (body->template_arguments.count == 2 && type_size(whole.type) <= 16 &&
	                                  body->template_arguments.items[1].value <= UINT32_MAX / 2));
	if (recogniser->has_failed)
		return;
	set_elements(recogniser, target_of(recogniser, whole, "_M_ptr|_M_array|__data_|__data|__begin_"),
	             is_stored ? object_integer(arena, length)
	                       : expr_constant(arena, body->template_arguments.items[1].value),
	             false);
}

/* `blocks` is an array of their addresses, and the first element is `skipped` into them. */
static void traverse_blocks(struct recogniser *recogniser, struct traversal *traversal, const struct type *element,
                            const struct expr *blocks, const struct expr *skipped, uint64_t per_block)
{
	struct arena *arena = recogniser->arena;
	blocks = traversal_word(arena, traversal, blocks);
	const struct expr *index =
		plus(arena, traversal_word(arena, traversal, skipped), expr_parameter(arena, POSITION_WORD));
	const struct expr *block =
		word_at(arena, indexed(arena, blocks, expr_with(arena, OP_DIVIDE_UNSIGNED, index, per_block), 8), 0);
	const struct expr *within = expr_with(arena, OP_REMAINDER_UNSIGNED, index, per_block);
	traversal->element = object_at(arena, element, indexed(arena, block, within, type_size(element)), 0);
	traversal->is_indexed = true;
}

void describe_libstdcxx_deque(struct recogniser *recogniser)
{
	enum { BLOCK_SIZE = 512 };
	struct arena *arena = recogniser->arena;
	struct object ends[] = { part_of(recogniser, recogniser->whole, "_M_impl._M_start"),
		                 part_of(recogniser, recogniser->whole, "_M_impl._M_finish") };
	const struct type *element = sized(recogniser, target_of(recogniser, ends[0], "_M_cur").type);
	uint64_t size = type_size(element), per_block = MAX(BLOCK_SIZE / size, 1);
	const struct expr *blocks[2], *into[2], *is_corrupt = expr_constant(arena, 0);
	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		const struct expr *first = number_of(recogniser, ends[i], "_M_first");
		const struct expr *block_size = minus(arena, number_of(recogniser, ends[i], "_M_last"), first);
		blocks[i] = number_of(recogniser, ends[i], "_M_node");
		into[i] = expr_with(arena, OP_DIVIDE_UNSIGNED,
		                    minus(arena, number_of(recogniser, ends[i], "_M_cur"), first), size);
		is_corrupt = either(arena,
		                    either(arena, is_below(arena, expr_constant(arena, per_block), into[i]),
		                           expr_with(arena, OP_XOR, block_size, per_block * size)),
		                    is_corrupt);
	}
	const struct expr *whole_blocks =
		expr_with(arena, OP_SHIFT_RIGHT_SIGNED, minus(arena, blocks[1], blocks[0]), 3);
	const struct expr *length = indexed(arena, minus(arena, into[1], into[0]), whole_blocks, per_block);
	length = checked_length(arena, length, either(arena, is_corrupt, expr_with(arena, OP_LESS, length, 0)));
	traverse_blocks(recogniser, begin_traversal(recogniser, length), element, blocks[0], into[0], per_block);
}

void describe_libcxx_deque(struct recogniser *recogniser)
{
	enum { BLOCK_SIZE = 4096, FEWEST_IN_BLOCK = 16 };
	struct arena *arena = recogniser->arena;
	struct object whole = recogniser->whole;
	const struct type *element = sized(recogniser, argument_of(recogniser, whole.type, 0));
	uint64_t per_block = MAX(BLOCK_SIZE / type_size(element), FEWEST_IN_BLOCK);
	const struct expr *blocks = number_of(recogniser, whole, "__map_.__begin_");
	const struct expr *skipped = number_of(recogniser, whole, "__start_");
	const struct expr *length = number_of(recogniser, whole, "__size_" PAIRED "|__size_");
	const struct expr *block_count = expr_with(
		arena, OP_SHIFT_RIGHT, minus(arena, number_of(recogniser, whole, "__map_.__end_"), blocks), 3);
	const struct expr *room = expr_with(arena, OP_MULTIPLY, block_count, per_block);
	length = checked_length(arena, length,
	                        only_if(arena, length, is_below(arena, room, plus(arena, skipped, length))));
	traverse_blocks(recogniser, begin_traversal(recogniser, length), element, blocks, skipped, per_block);
}

/* The definition of a type whose name starts so, among those that this one has or is made from; or NULL. */
static const struct type *related_type(const struct type *type, const char *tag, unsigned depth)
{
	const struct type *found = NULL;
	if (!type || !type_is_record(type) || !type_body(type)->is_defined)
		return NULL;
	const char *own = type->tag ? type->tag : "", *arguments = strchrnul(own, '<');
	if (starts_with(own, tag))
		return type;
	/* The members of a user's allocator or comparator may be anything. */
	const char *name = type_body(type)->full_name;
	bool is_foreign = name && !starts_with(name, "std::") && !starts_with(name, "__gnu_cxx::");
	bool is_allocator = is_foreign || memmem(own, (size_t)(arguments - own), "allocator", strlen("allocator"));
	FOR_EACH(member, &type_body(type)->members)
		found = found || !depth || is_foreign ? found : related_type(member->type, tag, depth - 1);
	if (!found && is_allocator && type_body(type)->template_arguments.count)
		found = related_type(type_body(type)->template_arguments.items[0].type, tag, 0);
	return found;
}

struct node_layout {
	const char *tag, *value; /* of the node's type, and its member */
	uint64_t header_size;
};

/*
 * Where the node is only declared, the value's alignment says where it is. The debug info does not say that a struct is
 * packed, so that will not do for one which would then lie elsewhere.
 */
static uint64_t value_offset(struct recogniser *recogniser, struct node_layout layout, uint64_t alignment,
                             bool may_be_packed)
{
	enum { DEEPEST = 6 };
	const struct type *node = related_type(recogniser->whole.type, layout.tag, DEEPEST);
	struct object value = object_at(recogniser->arena, node, expr_constant(recogniser->arena, 0), 0);
	if (node && find_path(recogniser->arena, &value, layout.value))
		return offset_of(recogniser, node, layout.value);
	require(recogniser, !may_be_packed || layout.header_size % alignment == 0);
	return rounded_up(layout.header_size, alignment);
}

static bool may_be_packed(const struct type *type)
{
	const char *name = type_body(type)->full_name;
	return type_is_record(type) && !(name && starts_with(name, "std::"));
}

static void set_element(struct recogniser *recogniser, const struct expr *node, struct node_layout layout)
{
	const struct type *type = sized(recogniser, argument_of(recogniser, recogniser->whole.type, 0));
	uint64_t offset = value_offset(recogniser, layout, type_alignment(type), may_be_packed(type));
	recogniser->contents->traversal.element = object_at(recogniser->arena, type, node, offset);
}

/* The pair is the allocator's argument, and that is the map's last. */
static const struct type *pair_of(const struct type *map)
{
	const struct type_body *body = type_body(map);
	return related_type(body->template_arguments.items[body->template_arguments.count - 1].type, "pair<", 2);
}

static void set_key_and_element(struct recogniser *recogniser, const struct expr *node, struct node_layout layout)
{
	const struct type *map = recogniser->whole.type;
	const struct type *key = sized(recogniser, argument_of(recogniser, map, 0));
	const struct type *value = sized(recogniser, argument_of(recogniser, map, 1));
	if (recogniser->has_failed)
		return;
	const struct type *pair = pair_of(map);
	uint64_t second =
		pair ? offset_of(recogniser, pair, "second") : rounded_up(type_size(key), type_alignment(value));
	require(recogniser, pair || !may_be_packed(value) || second == type_size(key));
	const struct type *stricter = type_alignment(value) > type_alignment(key) ? value : key;
	uint64_t offset = value_offset(recogniser, layout, type_alignment(stricter), may_be_packed(stricter));
	recogniser->contents->traversal.key = object_at(recogniser->arena, key, node, offset);
	recogniser->contents->traversal.element = object_at(recogniser->arena, value, node, offset + second);
}

static void set_entry(struct recogniser *recogniser, const struct expr *node, struct node_layout layout)
{
	const char *tag = recogniser->whole.type->tag;
	if (ends_with(arena_strndup(recogniser->arena, tag, strcspn(tag, "<")), "map"))
		set_key_and_element(recogniser, node, layout);
	else
		set_element(recogniser, node, layout);
}

void describe_cxx_list(struct recogniser *recogniser)
{
	struct object whole = recogniser->whole;
	struct traversal *traversal = begin_traversal(
		recogniser, number_of(recogniser, whole, "_M_impl._M_node._M_size|__size_alloc_" PAIRED "|__size_"));
	const struct expr *first = number_of(recogniser, whole, "_M_impl._M_node._M_next|__end_.__next_");
	struct links links = is_libcxx(recogniser) ? (struct links){ 8, 0 } : (struct links){ 0, 8 };
	set_element(recogniser, traverse_list(recogniser->arena, traversal, first, links),
	            (struct node_layout){ is_libcxx(recogniser) ? "__list_node<" : "_List_node<", "_M_storage|__value_",
	                                  16 });
}

void describe_cxx_forward_list(struct recogniser *recogniser)
{
	struct traversal *traversal = begin_traversal(recogniser, NULL);
	const struct expr *first =
		number_of(recogniser, recogniser->whole,
	                  "_M_impl._M_head._M_next|__before_begin_" PAIRED ".__next_|__before_begin_.__next_");
	traversal->goes_on = traverse_chain(recogniser->arena, traversal, first, 0);
	traversal->is_broken = NULL;
	set_element(recogniser, traversal->goes_on,
	            (struct node_layout){ is_libcxx(recogniser) ? "__forward_list_node<" : "_Fwd_list_node<",
	                                  "_M_storage|__value_", 8 });
}

void describe_cxx_tree(struct recogniser *recogniser)
{
	static const struct tree_links links[] = { { .parent = 8, .left = 16, .right = 24 },
		                                   { .left = 0, .right = 8, .parent = 16 } };
	static const struct node_layout layouts[] = { { "_Rb_tree_node<", "_M_storage", 32 },
		                                      { "__tree_node<", "__value_", 25 } };
	struct object tree = part_of(recogniser, recogniser->whole, "_M_t._M_impl|__tree_");
	struct traversal *traversal =
		begin_traversal(recogniser, number_of(recogniser, tree, "_M_node_count|__pair3_" PAIRED "|__size_"));
	const struct expr *leftmost = number_of(recogniser, tree, "_M_header._M_left|__begin_node_");
	const struct expr *root =
		number_of(recogniser, tree, "_M_header._M_parent|__pair1_" PAIRED ".__left_|__end_node_.__left_");
	set_entry(recogniser, traverse_tree(recogniser->arena, traversal, leftmost, root, links[is_libcxx(recogniser)]),
	          layouts[is_libcxx(recogniser)]);
}

void describe_cxx_hash_table(struct recogniser *recogniser)
{
	static const struct node_layout layouts[] = { { "_Hash_node<", "_M_storage", 8 },
		                                      { "__hash_node<", "__value_", 16 } };
	struct object table = part_of(recogniser, recogniser->whole, "_M_h|__table_");
	struct traversal *traversal =
		begin_traversal(recogniser, number_of(recogniser, table, "_M_element_count|__p2_" PAIRED "|__size_"));
	const struct expr *first =
		number_of(recogniser, table, "_M_before_begin._M_nxt|__p1_" PAIRED ".__next_|__first_node_.__next_");
	set_entry(recogniser, traverse_chain(recogniser->arena, traversal, first, 0), layouts[is_libcxx(recogniser)]);
}
