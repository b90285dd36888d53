#include "value/capture/guard.h"

#include "value/capture/run.h"

bool guard_implies_test(const struct guard *guard, const struct guard *other)
{
	for (; guard; guard = guard->outer)
		if (guard->kind == GUARD_NEVER ||
		    (guard->kind == other->kind && guard->step == other->step && guard->index >= other->index))
			return true;
	return false;
}

static bool passes_test(const struct guard *test, const struct logged *tested)
{
	switch (test->kind) {
	case GUARD_NOT_ZERO:
		return tested->reason || tested->word;
	case GUARD_ZERO:
		return tested->reason || !tested->word;
	case GUARD_LONGER:
		return !tested->reason && tested->word > test->index;
	case GUARD_NEVER:
		break;
	}
	return false;
}

const struct reason *guard_why_skipped(const struct capture_run *run, const struct step *step)
{
	for (const struct guard *test = step_guard(step); test; test = test->outer)
		if (!passes_test(test, &run->log[test->step]))
			return &reason_unreachable;
	return NULL;
}
