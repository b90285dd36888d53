/* Names that are no variable here: C's macros, functions, and another scope's enumerators. */
#pragma once

#include "probe/values/arithmetic.h"

/* The number that a name such as EINVAL stands for, or -1. */
int constant_named(const char *name);
/* Whether the term is a name such as EINVAL, SIGTERM or nil, and the program has no such name. */
bool constant_of_term(const struct lookup *lookup, const struct term *term, struct number *constant);
/* The operands of a TERM_BINARY, as term_number gives them. But a name may take its meaning from the other side. */
struct error *term_sides(struct lookup *lookup, struct operands *operands, const struct term *term, struct number *left,
                         struct number *right);
