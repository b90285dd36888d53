/* The instructions at which a call of a function can end, or go on in other code. */
#pragma once

#include "probe/sites/draft.h"

struct way_out {
	enum site_role role; /* SITE_RETURN, SITE_TAIL_CALL or SITE_TAIL_CALL_OUT */
	struct routine *routine;
	const struct instruction *instruction;
	const struct expr *guard; /* or NULL */
};

struct exits {
	routine_list routines; /* the function, then where its tail calls lead */
	VEC(struct way_out) ways;
	bool has_tail_call_out;
	/* Of the routines and the ways, those at the end that are there only since a pointer may lead to them. */
	size_t guessed_routines, guessed_ways;
	bool has_too_many_targets;   /* some pointer's were left out */
	bool has_unreadable_pointer; /* this engine cannot see where some jump goes */
};

/* `room` is how many sites the targets of pointers may take. */
struct exits exits_find(struct drafts *drafts, const struct probe *probe, struct routine *function, size_t room);
