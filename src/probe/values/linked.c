/*
 * A capture program has no loop, so a list is unrolled. The loads of its nodes need no guards, since a node past the
 * end is null or an earlier one again. The length says how many of them count:
 *
 *     n0 = head    n1 = n0->next    n2 = n1->next ...
 *
 *     length = n0 == 0                         ? 0
 *            : n1 == 0 || n1 == n0             ? 1
 *            : n2 == 0 || n2 == n0 || n2 == n1 ? 2 ...
 *
 * A link that cannot be read before the end is found leaves the length, and so the list, missing for that reason.
 */
#include "probe/values/linked.h"

#include "dwarf/variables/mistakes/reordering.h"
#include "probe/values/terms.h"

enum { MOST_NODES = 32 };

struct linked_list {
	const struct type *node;
	object_list nodes;
	const struct expr *length;
};

static struct error *follow_members(struct lookup *lookup, const char *path, struct object *object)
{
	for (const char *end;; path = end + 1) {
		end = strchrnul(path, '.');
		const char *name = arena_strndup(lookup->arena, path, (size_t)(end - path));
		struct object record = *object;
		if (!object_find_member(lookup->arena, record, name, object))
			return no_such_member(lookup, record.type, name);
		if (!*end)
			return NULL;
	}
}

/* Typedefs and qualifiers make copies of a type, and each source file has its own. */
static bool may_point_to(const struct type *pointer, const struct type *target)
{
	if (pointer == &raw_word || (pointer->kind == TYPE_POINTER && pointer->target->kind == TYPE_VOID))
		return true;
	if (pointer->kind != TYPE_POINTER)
		return false;
	if (target->kind == TYPE_ARRAY && pointer->target->kind != TYPE_ARRAY)
		return may_point_to(pointer, target->target);
	if (type_is_record(target))
		return type_is_record(pointer->target) && same_text(pointer->target->tag, target->tag);
	return pointer->target->kind == target->kind && type_size(pointer->target) == type_size(target);
}

/* `addresses` has one more than there are nodes. With a NULL `beyond`, a longer list has one more too. */
static const struct expr *unrolled_length(struct arena *arena, const struct expr *const *addresses, size_t count,
                                          const struct reason *beyond)
{
	const struct expr *length = beyond ? expr_missing(arena, beyond) : expr_constant(arena, count + 1);
	for (size_t i = count + 1; i-- > 0;) {
		const struct expr *ends = expr_not(arena, addresses[i]);
		for (size_t earlier = 0; earlier < i; earlier++)
			ends = expr_binary(arena, OP_OR, ends,
			                   expr_binary(arena, OP_EQUAL, addresses[i], addresses[earlier]));
		length = expr_eager_choice(arena, ends, expr_constant(arena, i), length);
	}
	return length;
}

/* Each address is in the length once for every node, so a head that takes much computing leaves room for fewer. */
static size_t nodes_that_fit(const struct expr *head)
{
	enum { ROOM = 24000 };
	size_t count = MOST_NODES;
	while (count > 1 && (count + 1) * (count + 1) * (head->weight + 1 + count / 2) > ROOM)
		count--;
	return count;
}

static struct error *first_node(struct lookup *lookup, const struct term *head, struct object *node)
{
	TRY(term_referent(lookup, head, node));
	const struct type *type = node->type;
	if (type->kind == TYPE_POINTER)
		*node = object_target(lookup->arena, *node);
	if (type_is_record(node->type))
		return NULL;
	return term_error(lookup, head,
	                  error_hint(error_new("%s does not point to a struct", type->name),
	                             "cast it, as in list((struct node *)head, next)"));
}

static struct error *unroll(struct lookup *lookup, const struct term *term, const struct reason *beyond,
                            struct linked_list *list)
{
	struct arena *arena = lookup->arena;
	struct object node;
	TRY(first_node(lookup, term->left, &node));
	const struct expr *addresses[MOST_NODES + 1] = { location_address(arena, node.location) };
	list->node = node.type;
	for (size_t count = nodes_that_fit(addresses[0]); list->nodes.count < count;) {
		struct object link = node;
		TRY(follow_members(lookup, term->member, &link));
		if (!may_point_to(link.type, node.type))
			return error_hint(error_new("'%s' is %s, not a pointer to %s", term->member, link.type->name,
			                            node.type->name),
			                  "name the member that points to the next node");
		PUSH(arena, &list->nodes, node);
		node.location = object_target(arena, link).location;
		addresses[list->nodes.count] = location_address(arena, node.location);
	}
	list->length = unrolled_length(arena, addresses, list->nodes.count, beyond);
	return NULL;
}

static const struct term *without_marks(const struct term *term)
{
	while (term->kind == TERM_AT_ENTRY || term->kind == TERM_AT_RETURN || term->kind == TERM_RECORDED)
		term = term->left;
	return term;
}

bool term_is_list(const struct term *term)
{
	return without_marks(term)->kind == TERM_LIST;
}

static struct error *list_of(struct lookup *lookup, const struct term *term, const struct reason *beyond,
                             struct linked_list *list)
{
	for (; term->kind != TERM_LIST; term = term->left)
		TRY(term_error(lookup, term, check_moment_mark(lookup, term)));
	return term_error(lookup, term, unroll(lookup, term, beyond, list));
}

struct error *list_reading(struct lookup *lookup, const struct argument *argument, const char *name,
                           const struct reading_options *options, struct reading *reading)
{
	struct arena *arena = lookup->arena;
	const struct format *format = &argument->format;
	bool is_hex = format->kind == FORMAT_HEX && !format->bits && !format->count;
	if (argument->user || (format->kind != FORMAT_NATURAL && format->kind != FORMAT_RAW && !is_hex))
		return error_at(error_new("a list takes no @user, and no :TYPE but :x and :raw"), lookup->spec->text,
		                argument->span);
	struct linked_list list = { 0 };
	TRY(list_of(lookup, argument->term, NULL, &list));
	struct reading_options node_options = *options;
	node_options.has_no_views |= format->kind == FORMAT_RAW;
	*reading = reading_of_elements(arena, name, type_array(arena, list.node, false, 0), &list.nodes, list.length,
	                               &node_options);
	reading_mend_reordered(arena, &lookup->point, lookup->abilities->has_recorder, reading);
	if (is_hex)
		reading_set_hex(arena, reading);
	return NULL;
}

struct error *list_length(struct lookup *lookup, const struct term *term, const struct expr **length)
{
	struct linked_list list = { 0 };
	TRY(list_of(lookup, term, TRUNCATED("the list is longer than can be followed"), &list));
	*length = list.length;
	return NULL;
}

struct error *container_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	const struct type *type;
	struct number pointer;
	TRY(term_cast_type(lookup, term, &type));
	struct object member = { type, location_memory(arena, expr_constant(arena, 0), SPACE_OWN), 0 };
	TRY(follow_members(lookup, term->member, &member));
	const struct expr *offset = location_address(arena, member.location);
	if (member.bit_size || offset->kind != EXPR_CONSTANT)
		return error_new("'%s' has no fixed offset in bytes", term->member);
	TRY(term_integer(lookup, term->left, &pointer));
	if (pointer.source && pointer.source->kind == TYPE_POINTER && !may_point_to(pointer.source, member.type))
		return error_hint(error_new("this points to %s, but '%s' is %s", pointer.source->target->name,
		                            term->member, member.type->name),
		                  "if it does point to that member, cast it to (void *)");
	const struct expr *address = expr_binary(arena, OP_SUBTRACT, pointer.expr, offset);
	*object = (struct object){ type_pointer(arena, type), location_value(arena, address), 0 };
	return NULL;
}
