/*
 * Expressions, by recursive descent, with C's precedence. An ARG is written as a condition is, but ends at a blank
 * that is outside brackets:
 *
 *     f *p->items[i + 1] n      two arguments: DEREFERENCE(INDEX(MEMBER(p, items), i + 1)), and n
 *     f if *p -> n > 1          one condition: (*(p->n)) > 1
 */
#pragma once

#include "probe/spec/scan.h"

enum { LOWEST_BINARY_PRECEDENCE = 1, HIGHEST_BINARY_PRECEDENCE = 10 };

struct operator_syntax {
	const char *sign;
	unsigned precedence; /* higher binds tighter; 0 for a unary operator */
};

extern const struct operator_syntax operator_syntax[];

/* An EXPR, or with parser->in_condition a CONDITION. */
struct error *parse_term(struct parser *parser, struct term **term);
/* Whether a raw fetch such as +8(%di) starts here. */
bool at_fetch(const char *at);
/* Explains what stands at `at`, after a whole operand, in place of `wanted`. */
struct error *unexpected_after_term(const struct parser *parser, const char *at, const char *wanted) ERROR_RESULT;
