/* The half of the expression compiler that finds objects; arithmetic.h has the other. */
#pragma once

#include "probe/values/lookup.h"

struct error *term_object(struct lookup *lookup, const struct term *term, struct object *object);
/* The same, but a reference gives what it refers to. */
struct error *term_referent(struct lookup *lookup, const struct term *term, struct object *object);
/* The type that a cast, a sizeof or a container_of names. */
struct error *term_cast_type(struct lookup *lookup, const struct term *cast, const struct type **type);
/* An integer, a pointer, or an array as its address. */
struct error *term_integer(struct lookup *lookup, const struct term *term, struct number *number);
/* Refuses a @return inside what is read at the entry. Any other term passes. */
struct error *check_moment_mark(const struct lookup *lookup, const struct term *term);
struct error *no_such_member(struct lookup *lookup, const struct type *type, const char *name) ERROR_RESULT;
/* Underlines the term. */
struct error *term_error(const struct lookup *lookup, const struct term *term, struct error *error);
