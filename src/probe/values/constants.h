/* Names that debug info does not have as values: C's macros, and functions. The program's own names come first. */
#pragma once

#include "probe/values/lookup.h"

/* Whether the term is a name such as EINVAL, SIGTERM or nil. */
bool constant_of_term(const struct lookup *lookup, const struct term *term, struct number *constant);
/* What a pointer to the function of that name holds. *found says whether there is such a function. */
struct error *constant_of_function(const struct lookup *lookup, const char *name, struct number *address, bool *found);
