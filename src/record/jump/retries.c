#include "record/jump/retries.h"

#include "base/proc.h"
#include "record/inferior/hold.h"
#include "record/inferior/memory.h"
#include "record/jump/patch/jumps.h"
#include "record/jump/patch/occupied.h"
#include "record/jump/placing.h"

typedef VEC(struct task *) task_list;

void retries_give_up(struct tracer *tracer, const struct space *space)
{
	struct patched_space *patched = space->patched;
	FOR_EACH(loaded, &space->loaded_files) {
		size_t count = patched->deferred.count;
		KEEP_IF(deferred, &patched->deferred, deferred->stubs != loaded->stubs);
		if (count != patched->deferred.count)
			placing_note_breakpoints(
				tracer, space, loaded,
				"a signal handler or a goroutine seemed about to return within a jump; attach again");
	}
}

void retries_plan(struct tracer *tracer, const struct space *space)
{
	struct retries *retries = &jump_engine_of(tracer)->retries;
	if (space->patched && space->patched->deferred.count && !retries->due_at)
		*retries =
			(struct retries){ .due_at = monotonic_ns(), .began_at = monotonic_ns(), .next_try_ms = 1000 };
}

/* One thread of each space that has deferred windows. */
static task_list threads_with_deferred(struct arena *arena, const struct tracer *tracer)
{
	task_list tasks = { 0 };
	struct map seen = { 0 };
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->space && task->space->patched && task->space->patched->deferred.count &&
		    map_add(arena, &seen, POINTER_KEY(task->space)))
			PUSH(arena, &tasks, task);
	return tasks;
}

static bool may_be_free_now(struct tracer *tracer, const task_list *tasks)
{
	FOR_EACH(task, tasks)
		FOR_EACH(deferred, &(*task)->space->patched->deferred)
			if (space_open(tracer, (*task)->space, (*task)->tid) &&
			    occupant_has_gone((*task)->space, deferred->occupant))
				return true;
	return false;
}

static void stop_and_retry(struct tracer *tracer, struct retries *retries)
{
	AUTO_ARENA struct arena arena = { 0 };
	tracer_hold_all(tracer);
	if (tracer->is_leaving)
		return;
	uint64_t start = monotonic_ns();
	task_list tasks = threads_with_deferred(&arena, tracer);
	FOR_EACH(task, &tasks) {
		maps_lines lines = { 0 };
		error_free(maps_read(&arena, (*task)->pid, &lines));
		if (lines.count && space_open(tracer, (*task)->space, (*task)->tid))
			jumps_set_deferred(tracer, (*task)->space, &lines);
	}
	tracer_resume_all(tracer);
	retries->paused_ns += monotonic_ns() - start;
	retries->count++;
}

/*
 * Each stop starts the program's timeouts again, so it waits for a word that was in the way to change. One that
 * lingers below a stack pointer never does: hence the tries after 1, 3 and 9 seconds.
 */
void retries_run(struct tracer *tracer)
{
	enum {
		MS = 1000 * 1000,
		INTERVAL_NS = 10 * MS,
		MOST_PAUSED_NS = 300 * MS,
		MOST_STOPS = 20,
		PATIENCE_MS = 10000
	};
	struct retries *retries = &jump_engine_of(tracer)->retries;
	uint64_t now = retries->due_at ? monotonic_ns() : 0;
	if (!retries->due_at || now < retries->due_at)
		return;
	AUTO_ARENA struct arena arena = { 0 };
	task_list tasks = threads_with_deferred(&arena, tracer);
	uint64_t waited_ms = (now - retries->began_at) / MS;
	bool is_over = retries->count >= MOST_STOPS || retries->paused_ns >= MOST_PAUSED_NS || waited_ms >= PATIENCE_MS;
	bool is_time = waited_ms >= retries->next_try_ms;
	if (is_time)
		retries->next_try_ms *= 3;
	for (size_t i = 0; is_over && i < tasks.count; i++)
		retries_give_up(tracer, tasks.items[i]->space);
	if (!is_over && tasks.count && (is_time || may_be_free_now(tracer, &tasks)))
		stop_and_retry(tracer, retries);
	retries->due_at = tasks.count && !is_over ? monotonic_ns() + INTERVAL_NS : 0;
}
