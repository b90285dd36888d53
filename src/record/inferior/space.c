#include "record/inferior/space.h"

#include "record/inferior/patched_pids.h"
#include "record/inferior/tracer.h"

struct space *space_new(void)
{
	struct space *space = xalloc(sizeof(*space));
	space->memory = -1;
	return space;
}

struct space *space_copy(const struct tracer *tracer, const struct space *space)
{
	struct space *copy = space_new();
	copy->is_probed = space->is_probed;
	copy->is_stuck = space->is_stuck;
	copy->system_call = space->system_call;
	tracer->hooks->on_fork(space, copy);
	return copy;
}

void space_announce(struct space *space, pid_t pid)
{
	if (!space->pid)
		patched_pids_count(space->pid = pid, 1);
}

void space_withdraw(struct space *space)
{
	if (space->pid)
		patched_pids_count(space->pid, -1);
	space->pid = 0;
}

void space_release(struct tracer *tracer, struct space *space)
{
	if (--space->users)
		return;
	space_withdraw(space);
	if (tracer->hooks->on_space_end)
		tracer->hooks->on_space_end(space);
	if (tracer->over_budget == space)
		tracer->over_budget = NULL;
	close_descriptor(&space->memory);
	arena_free(&space->arena);
	free(space);
}
