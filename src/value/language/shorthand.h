/* Short names for the constructors of expr.h, for files that spell out whole algorithms with them. */
#pragma once

#include "value/object.h"

static inline const struct expr *plus(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_ADD, left, right);
}

static inline const struct expr *minus(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_SUBTRACT, left, right);
}

static inline const struct expr *equals(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_EQUAL, left, right);
}

static inline const struct expr *differs(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_not(arena, equals(arena, left, right));
}

static inline const struct expr *is_below(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_LESS_UNSIGNED, left, right);
}

static inline const struct expr *is_set(struct arena *arena, const struct expr *word)
{
	return expr_not(arena, expr_not(arena, word));
}

/* These two take 0 or 1, and compute both sides. */
static inline const struct expr *both(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_AND, left, right);
}

static inline const struct expr *either(struct arena *arena, const struct expr *left, const struct expr *right)
{
	return expr_binary(arena, OP_OR, left, right);
}

/* `value` if the condition is not 0, and else 0, without computing it. */
static inline const struct expr *only_if(struct arena *arena, const struct expr *condition, const struct expr *value)
{
	return expr_choice(arena, condition, value, expr_constant(arena, 0));
}

/* base + index * size */
static inline const struct expr *indexed(struct arena *arena, const struct expr *base, const struct expr *index,
                                         uint64_t size)
{
	return plus(arena, base, expr_with(arena, OP_MULTIPLY, index, size));
}

static inline const struct expr *word_at(struct arena *arena, const struct expr *base, uint64_t offset)
{
	return expr_load(arena, expr_with(arena, OP_ADD, base, offset), 8, SPACE_OWN);
}

static inline struct object object_at(struct arena *arena, const struct type *type, const struct expr *base,
                                      uint64_t offset)
{
	return (struct object){ type, location_memory(arena, expr_with(arena, OP_ADD, base, offset), SPACE_OWN), 0 };
}
