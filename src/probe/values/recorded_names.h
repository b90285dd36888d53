/* An ARG's NAME in a condition, as in `f n=(end - begin) if n > 3`. */
#pragma once

#include "probe/values/lookup.h"

/* The term, with a TERM_RECORDED for each name that an ARG has and the program does not. */
const struct term *with_recorded_names(const struct lookup *lookup, const struct term *term);
/* What a TERM_RECORDED stands for, inside a larger term. */
struct error *recorded_object(struct lookup *lookup, const struct term *term, struct object *object);
