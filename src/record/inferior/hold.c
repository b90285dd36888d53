#include "record/inferior/hold.h"

#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/inferior/family.h"
#include "record/inferior/restart.h"
#include "record/inferior/wait.h"

static bool all_are_held(const struct tracer *tracer)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->space || !(task->is_held || task->awaits_vfork))
			return false;
	return tracer->next_wait == tracer->waits.count;
}

/* A main thread that was already exiting when it was seized reports nothing until the others have gone too. */
static void forget_silent_leaders(struct tracer *tracer)
{
	struct task *task, *next;
	HASH_ITER(hh, tracer->tasks, task, next)
		if (task->tid == task->pid && !task->is_held && !proc_status_field(task->tid, "VmSize", 10))
			family_on_end(tracer, task);
}

static bool has_probed_space(const struct tracer *tracer)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->space || task->space->is_probed || task->space->may_be_patched)
			return true;
	return false;
}

/* A thread can be unable to stop for long, as on a hung mount. Where nothing needs undoing, a signal ends the wait. */
bool tracer_hold_all(struct tracer *tracer)
{
	tracer->is_holding = true;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->is_held && !task->awaits_vfork)
			task_interrupt(task);
	while (!all_are_held(tracer)) {
		tracer->held_error = error_join(tracer->held_error, tracer_advance(tracer));
		family_adopt_orphans(tracer);
		if (tracer->waits.count)
			continue;
		forget_silent_leaders(tracer);
		if (signals_received().count && !has_probed_space(tracer))
			return false;
	}
	return true;
}

void tracer_resume_all(struct tracer *tracer)
{
	tracer->is_holding = false;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->is_held)
			task_resume(tracer, task, 0);
}

/* Takes off `running` those that have a result from `first` on. */
static void drop_reported(const struct tracer *tracer, size_t first, number_list *running)
{
	for (size_t i = first; i < tracer->waits.count; i++)
		KEEP_IF(tid, running, (pid_t)*tid != tracer->waits.items[i].tid);
}

bool space_freeze(struct tracer *tracer, const struct task *task)
{
	const uint64_t deadline = monotonic_ns() + UINT64_C(5) * 1000 * 1000 * 1000;
	AUTO_ARENA struct arena arena = { 0 };
	number_list running = { 0 };
	for (const struct task *other = tracer->tasks; other && task->space->users > 1; other = other->hh.next)
		if (other != task && other->space == task->space && !other->is_held && !other->awaits_vfork &&
		    !other->awaits_first_stop)
			PUSH(&arena, &running, (uint64_t)other->tid);
	drop_reported(tracer, tracer->next_wait, &running);
	FOR_EACH(tid, &running) {
		struct task *other = task_find(tracer, (pid_t)*tid);
		other->was_interrupted = task_interrupt(other);
	}
	while (running.count && monotonic_ns() < deadline) {
		size_t known = tracer->waits.count;
		tracer_collect(tracer);
		drop_reported(tracer, known, &running);
	}
	return !running.count;
}
