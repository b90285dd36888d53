#include "record/jump/placing.h"

#include "base/proc.h"
#include "record/inferior/hold.h"
#include "record/inferior/near_memory.h"
#include "record/jump/patch/interceptions.h"
#include "record/jump/patch/jumps.h"
#include "record/jump/patch/leftovers.h"
#include "record/jump/retries.h"
#include "record/jump/ring_giving.h"
#include "record/ptrace/files.h"

void placing_note_breakpoints(struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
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
	if (jumps_remove_for_late_sites(tracer, task))
		session_note(
			tracer->engine.session,
			"some probes have breakpoints in place of jumps, as a name that was found late is at or near "
			"them: " AS_UNDER_PTRACE "; name the files with -x");
	retries_give_up(tracer, space);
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
	jumps_update_state(task->space, loaded);
	if (area && !had_filter && SHARED_GET(area->header->has_filter))
		session_note(
			tracer->engine.session,
			"%s takes no jumps that would announce a seccomp filter, so a stub that needs the kernel stops "
			"as under ptrace; %s",
			loaded->file->image->path, problem ? problem : "attach again");
	retries_plan(tracer, task->space);
	if (!problem || proc_is_alive(task->pid))
		placing_note_breakpoints(tracer, task->space, loaded,
		                         problem ? problem : "--dry-run shows where no jump is safe");
}

/* While detaching, the stubs keep their entry, since records that are not yet read refer to it. */
void placing_unmap_stubs(struct tracer *tracer, struct task *task, const struct loaded_file *loaded)
{
	struct patched_space *patched = task->space->patched;
	if (!patched->stays_mapped)
		unmap_in(tracer, task, loaded->stubs->code.start, loaded->stubs->code.size);
	if (tracer->is_leaving) {
		retries_give_up(tracer, task->space);
		return;
	}
	for (const struct task *each = tracer->tasks; each && loaded->stubs->tls_slot < TLS_SLOTS; each = each->hh.next)
		if (each->space == task->space && each->source)
			each->source->ring.block->tls[loaded->stubs->tls_slot] = (struct known_tls){ 0 };
	patched_space_put(patched, loaded->stubs->number, NULL);
}
