/* The future of a Rust async fn, as the function that polls it has it. */
#pragma once

#include "dwarf/points/point.h"

struct future_parameter {
	const char *name;
	struct object object;
};

struct future {
	const struct expr *address; /* over the registers at the poll's entry */
	const struct type *type;
	const struct variant *unresumed, *returned; /* the states before the first poll, and after the last */
	VEC(struct future_parameter) parameters;    /* of the async fn, at the entry of the first poll */
	/* At the poll's return instructions: */
	object_list results;         /* what is in Poll::Ready; none for () */
	const struct expr *is_ready; /* by the Poll; it may be missing */
};

/* `entry` is that of a poll function that is not inlined. NULL if its future is not understood, or cannot be found. */
const struct future *future_at(struct arena *arena, const struct point *entry);
/* Whether the future at `address` is in that state. */
const struct expr *future_is_in(struct arena *arena, const struct future *future, const struct expr *address,
                                const struct variant *state);
