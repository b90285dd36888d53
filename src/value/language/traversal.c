#include "value/language/traversal.h"

#include "value/language/shorthand.h"

const struct expr *traversal_word(struct arena *arena, struct traversal *traversal, const struct expr *start)
{
	const struct expr *word = expr_parameter(arena, FIRST_OWN_WORD + traversal->starts.count);
	PUSH(arena, &traversal->starts, start);
	PUSH(arena, &traversal->nexts, word);
	return word;
}

void traversal_advance(struct traversal *traversal, const struct expr *word, const struct expr *next)
{
	traversal->nexts.items[word->index - FIRST_OWN_WORD] = next;
}

struct substitution {
	struct rewriter rewriter;
	const struct traversal *traversal;
	const struct expr *position;
};

static const struct expr *substitute(struct rewriter *rewriter, const struct expr *expr)
{
	const struct substitution *substitution = CONTAINER_OF(rewriter, struct substitution, rewriter);
	if (expr->kind != EXPR_PARAMETER)
		return NULL;
	return expr->index < FIRST_OWN_WORD ? substitution->position
	                                    : substitution->traversal->starts.items[expr->index - FIRST_OWN_WORD];
}

struct object traversal_at(struct arena *arena, const struct traversal *traversal, struct object object,
                           const struct expr *position)
{
	struct substitution substitution = { { arena, substitute }, traversal, position };
	object.location = location_rewrite(&substitution.rewriter, object.location);
	return object;
}

static const struct expr *shift_position(struct rewriter *rewriter, const struct expr *expr)
{
	const struct substitution *substitution = CONTAINER_OF(rewriter, struct substitution, rewriter);
	return expr->kind == EXPR_PARAMETER && expr->index == POSITION_WORD ? substitution->position : NULL;
}

void traversal_slice(struct arena *arena, struct traversal *traversal, const struct expr *length,
                     const struct expr *start, const struct expr *end)
{
	const struct expr *position = expr_parameter(arena, POSITION_WORD);
	start = traversal_word(arena, traversal, start);
	if (traversal->is_indexed) {
		struct substitution shift = { { arena, shift_position }, traversal, plus(arena, position, start) };
		traversal->element.location = location_rewrite(&shift.rewriter, traversal->element.location);
		return;
	}
	traversal->whole_length = length;
	traversal->is_wanted = expr_not(arena, is_below(arena, position, start));
	const struct expr *is_before_end = is_below(arena, position, traversal_word(arena, traversal, end));
	traversal->goes_on = traversal->goes_on ? only_if(arena, traversal->goes_on, is_before_end) : is_before_end;
}

/* The rest of the turn then shares the loads. */
static const struct expr *null_or(struct arena *arena, const struct expr *node, const struct expr *is_wrong)
{
	return expr_eager_choice(arena, node, is_wrong, expr_constant(arena, 1));
}

static const struct expr *is_last(struct arena *arena)
{
	return equals(arena, expr_with(arena, OP_ADD, expr_parameter(arena, POSITION_WORD), 1),
	              expr_parameter(arena, LENGTH_WORD));
}

const struct expr *traverse_chain(struct arena *arena, struct traversal *traversal, const struct expr *first,
                                  uint64_t next)
{
	const struct expr *node = traversal_word(arena, traversal, first), *following = word_at(arena, node, next);
	traversal_advance(traversal, node, following);
	traversal->is_broken = null_or(arena, node, both(arena, is_last(arena), is_set(arena, following)));
	return node;
}

const struct expr *traverse_list(struct arena *arena, struct traversal *traversal, const struct expr *first,
                                 struct links links)
{
	const struct expr *node = traversal_word(arena, traversal, first);
	const struct expr *end = traversal_word(arena, traversal, word_at(arena, first, links.previous));
	const struct expr *before = traversal_word(arena, traversal, word_at(arena, first, links.previous));
	const struct expr *following = word_at(arena, node, links.next);
	traversal_advance(traversal, node, following);
	traversal_advance(traversal, before, node);
	traversal->is_broken = null_or(arena, node,
	                               either(arena, differs(arena, word_at(arena, node, links.previous), before),
	                                      differs(arena, equals(arena, following, end), is_last(arena))));
	return node;
}

/*
 * `from` is the child that the walk has just come up from, or null on the way down. A node's turn to be shown is when
 * that is its left child, which may be null too.
 */
const struct expr *traverse_tree(struct arena *arena, struct traversal *traversal, const struct expr *leftmost,
                                 const struct expr *root, struct tree_links links)
{
	const struct expr *null = expr_constant(arena, 0);
	const struct expr *node = traversal_word(arena, traversal, leftmost);
	const struct expr *from = traversal_word(arena, traversal, null);
	const struct expr *top = traversal_word(arena, traversal, word_at(arena, root, links.parent));
	const struct expr *left = word_at(arena, node, links.left), *right = word_at(arena, node, links.right);
	traversal->yields = equals(arena, from, left);
	const struct expr *child =
		expr_eager_choice(arena, traversal->yields, right, expr_eager_choice(arena, from, null, left));
	traversal_advance(traversal, node, expr_eager_choice(arena, child, child, word_at(arena, node, links.parent)));
	traversal_advance(traversal, from, expr_eager_choice(arena, child, null, node));
	const struct expr *is_stranger =
		both(arena, is_set(arena, from), both(arena, differs(arena, from, left), differs(arena, from, right)));
	traversal->is_broken = null_or(arena, node, either(arena, equals(arena, node, top), is_stranger));
	return node;
}

void traverse_array(struct arena *arena, struct traversal *traversal, struct object first)
{
	const struct expr *start = traversal_word(arena, traversal, location_address(arena, first.location));
	traversal->element =
		object_at(arena, first.type,
	                  indexed(arena, start, expr_parameter(arena, POSITION_WORD), type_size(first.type)), 0);
	traversal->is_indexed = true;
}

/* The bits below the lowest flag have a 1 at the bottom of each byte before it, and a product adds those up. */
const struct expr *slots_to_next_full(struct arena *arena, const struct expr *flags)
{
	const struct expr *later =
		expr_with(arena, OP_AND, expr_with(arena, OP_SHIFT_RIGHT, flags, 7), EACH_BYTE(1) - 1);
	const struct expr *below =
		both(arena, expr_with(arena, OP_SUBTRACT, later, 1), expr_with(arena, OP_XOR, later, EACH_BYTE(1)));
	return expr_with(arena, OP_SHIFT_RIGHT,
	                 expr_with(arena, OP_MULTIPLY, expr_with(arena, OP_AND, below, EACH_BYTE(1)), EACH_BYTE(1)),
	                 56);
}
