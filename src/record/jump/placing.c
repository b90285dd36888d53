#include "record/jump/placing.h"

#include "base/proc.h"
#include "record/inferior/hold.h"
#include "record/inferior/memory.h"
#include "record/inferior/near_memory.h"
#include "record/jump/patch/interceptions.h"
#include "record/jump/patch/jumps.h"
#include "record/jump/patch/leftovers.h"
#include "record/jump/patch/occupied.h"
#include "record/jump/ring_giving.h"
#include "record/ptrace/files.h"

static void note_breakpoints(struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                             const char *cause)
{
	size_t places = 0, breakpoints = 0;
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		places += breakpoint->sites.count > 0;
		breakpoints += breakpoint->sites.count && !breakpoint_has_jump(loaded, breakpoint);
	}
	FOR_EACH(deferred, &space->patched->deferred)
		for (size_t i = 0; deferred->stubs == loaded->stubs && i < deferred->window->breakpoint_count; i++)
			breakpoints -=
				loaded->file->breakpoints.items[deferred->window->first_breakpoint + i].sites.count > 0;
	if (breakpoints)
		session_note(
			tracer->engine.session, "%zu of the %zu probed addresses in %s %s, so " AS_UNDER_PTRACE "; %s",
			breakpoints, places, loaded->file->image->path,
			breakpoints == 1 ? "has a breakpoint in place of a jump" : "have breakpoints in place of jumps",
			cause);
}

static void give_up_deferred(struct tracer *tracer, const struct space *space)
{
	struct patched_space *patched = space->patched;
	FOR_EACH(loaded, &space->loaded_files) {
		size_t count = patched->deferred.count;
		KEEP_IF(deferred, &patched->deferred, deferred->stubs != loaded->stubs);
		if (count != patched->deferred.count)
			note_breakpoints(
				tracer, space, loaded,
				"a signal handler or a goroutine seemed about to return within a jump; attach again");
	}
}

static void add_c_library(struct tracer *tracer, const struct task *task, const maps_lines *lines)
{
	struct patched_space *patched = task->space->patched;
	FOR_EACH(line, lines) {
		if (!patched->has_c_library && interceptions_are_in(line)) {
			files_add_mapped(tracer, task->tid, line);
			patched->has_c_library = true;
		}
	}
}

void placing_prepare(struct tracer *tracer, struct task *task, const maps_lines *lines)
{
	struct jump_engine *engine = jump_engine_of(tracer);
	struct space *space = task->space;
	struct patched_space *patched = patched_space_of(space);
	if (!space->is_probed)
		leftovers_remove(tracer, space, lines);
	if (patched->area) /* the loader makes its own system calls */
		area_forget_pages(patched->area);
	if (tracer->is_leaving || engine->why_no_jumps)
		return;
	add_c_library(tracer, task, lines);
	if (patched->plans_known == engine->plans_added)
		return;
	if (jumps_give_way(tracer, task))
		session_note(
			tracer->engine.session,
			"some probes have breakpoints in place of jumps, as a name that was found late is at or near "
			"them: " AS_UNDER_PTRACE "; name the files with -x");
	give_up_deferred(tracer, space);
	patched->plans_known = engine->plans_added;
}

static struct jump_file *jump_file_of(struct tracer *tracer, const struct traced_file *traced)
{
	struct jump_file *file =
		MAP_ENTER(&tracer->arena, &jump_engine_of(tracer)->files, POINTER_KEY(traced), struct jump_file);
	if (!file->traced)
		*file = (struct jump_file){ traced, windows_plan(&tracer->arena, traced),
			                    ARENA_ARRAY(&tracer->arena, const struct stub_plan *,
			                                traced->breakpoints.count) };
	return file;
}

static const char *patch(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded)
{
	struct jump_engine *engine = jump_engine_of(tracer);
	if (engine->why_no_jumps)
		return engine->why_no_jumps;
	struct jump_file *file = jump_file_of(tracer, loaded->file);
	if (!file->windows.count)
		return NULL;
	if (!space_freeze(tracer, task))
		return "a thread would not stop";
	const char *problem = rings_give_to_space(tracer, task);
	if (problem)
		return problem;
	struct stub_options options = engine->options;
	options.area = task->space->patched->area->address;
	options.area_size = task->space->patched->area->size;
	return jumps_set(tracer, task, lines, loaded, file, &options);
}

void placing_patch(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded)
{
	const char *problem = patch(tracer, task, lines, loaded);
	const struct area *area = task->space->patched->area;
	bool had_filter = area && SHARED_GET(area->header->has_filter);
	jumps_take_stock(task->space, loaded);
	if (area && !had_filter && SHARED_GET(area->header->has_filter))
		session_note(
			tracer->engine.session,
			"%s takes no jumps that would announce a seccomp filter, so a stub that needs the kernel stops "
			"as under ptrace; %s",
			loaded->file->image->path, problem ? problem : "attach again");
	placing_plan_retries(tracer, task->space);
	if (!problem || proc_is_alive(task->pid))
		note_breakpoints(tracer, task->space, loaded,
		                 problem ? problem : "--dry-run shows where no jump is safe");
}

void placing_plan_retries(struct tracer *tracer, const struct space *space)
{
	struct retries *retries = &jump_engine_of(tracer)->retries;
	if (space->patched && space->patched->deferred.count && !retries->due_at)
		*retries =
			(struct retries){ .due_at = monotonic_ns(), .began_at = monotonic_ns(), .next_try_ms = 1000 };
}

typedef VEC(struct task *) task_list;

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
void placing_retry(struct tracer *tracer)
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
		give_up_deferred(tracer, tasks.items[i]->space);
	if (!is_over && tasks.count && (is_time || may_be_free_now(tracer, &tasks)))
		stop_and_retry(tracer, retries);
	retries->due_at = tasks.count && !is_over ? monotonic_ns() + INTERVAL_NS : 0;
}

/* While leaving, its records may still wait. */
void placing_unmap_stubs(struct tracer *tracer, struct task *task, const struct loaded_file *loaded)
{
	struct patched_space *patched = task->space->patched;
	if (!patched->stays_mapped)
		unmap_in(tracer, task, loaded->stubs->code.start, loaded->stubs->code.size);
	if (tracer->is_leaving) {
		give_up_deferred(tracer, task->space);
		return;
	}
	for (const struct task *each = tracer->tasks; each && loaded->stubs->tls_slot < TLS_SLOTS; each = each->hh.next)
		if (each->space == task->space && each->source)
			each->source->ring.block->tls[loaded->stubs->tls_slot] = (struct known_tls){ 0 };
	patched_space_put(patched, loaded->stubs->number, NULL);
}
