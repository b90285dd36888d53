/*
 * A guard says when the result of a load can be used, so that memory which C would not read is left alone: reading it
 * might page it in, or touch a device. It is a chain of tests on earlier steps, and the load is not made if one fails.
 * For `f ok ? *p : 0  a[:n]`:
 *
 *     load at p          if ok is not 0
 *     load at a + 0      if n > 0
 *     load at a + 8      if n > 1 ...
 *
 * No value changes if a guard is ignored. tracefs's own fetches ignore all, since they cannot branch, and BPF ignores a
 * test whose step it cannot compute.
 */
#pragma once

#include "value/capture/program.h"

enum guard_kind {
	/* These pass if the step is missing, since a select then compares its two ways. */
	GUARD_NOT_ZERO,
	GUARD_ZERO,
	GUARD_LONGER, /* the step is an array's length, and is known to be more than `index` */
	GUARD_NEVER,  /* it has no step */
};

/* NULL always passes. Equal guards of one program are the same object. */
struct guard {
	enum guard_kind kind;
	step_id step;
	uint64_t index, stride;    /* of GUARD_LONGER; `stride` is an element's size, or 0 if that is not fixed */
	const struct guard *outer; /* the rest of the chain */
};

/* Whether the first test of `other` passes wherever all of `guard` does. */
bool guard_implies_test(const struct guard *guard, const struct guard *other);

struct capture_run;

/* Why the step is a load, a copy or a call that is not made in this run, or NULL. No value ever has that reason. */
const struct reason *guard_why_skipped(const struct capture_run *run, const struct step *step);

static inline const struct guard *step_guard(const struct step *step)
{
	if (step->kind == STEP_CALL)
		return step->call.guard;
	return step_access(step) ? step_access(step)->guard : NULL;
}
