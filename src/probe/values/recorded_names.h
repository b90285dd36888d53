/* An ARG's NAME in a condition, as in `f n=(end - begin) if n > 3`. */
#pragma once

#include "probe/values/lookup.h"

/* The term, with a TERM_RECORDED for each name that an ARG has and the program does not. */
const struct term *with_recorded_names(const struct lookup *lookup, const struct term *term);
/*
 * Says where a name in the condition means the program's variable, though an ARG has it too: in a note, or else in the
 * hint of `error`, which is from compiling the condition. Returns `error`.
 */
struct error *explain_name_clashes(const struct lookup *lookup, const struct term *condition, struct error *error);
/* What a TERM_RECORDED stands for, inside a larger term. */
struct error *recorded_object(struct lookup *lookup, const struct term *term, struct object *object);
