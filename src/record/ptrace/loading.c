#include "record/ptrace/loading.h"

#include "base/proc.h"
#include "image/changes.h"
#include "image/loader/loaded.h"
#include "record/inferior/memory.h"
#include "record/ptrace/breakpoints.h"
#include "record/ptrace/files.h"
#include "record/ptrace/watches.h"

static struct probed_file *probed(const struct tracer *tracer, const struct loaded_file *loaded)
{
	return presence_file(&tracer->engine.session->presence, loaded->file->image);
}

static void note_problem(struct tracer *tracer, const struct loaded_file *loaded, const char *problem)
{
	if (probed(tracer, loaded))
		probed(tracer, loaded)->has_problem = true;
	session_note(tracer->engine.session, "hits in %s will be missing%s: %s", loaded->file->image->path,
	             loaded->file->loader_state ? ", and in the libraries that it loads" : "", problem);
}

static bool is_needed(const struct traced_file *file)
{
	FOR_EACH(breakpoint, &file->breakpoints)
		if (breakpoint_is_needed(breakpoint))
			return true;
	return false;
}

static void place(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file loaded,
                  bool is_overdue)
{
	struct space *space = task->space;
	FOR_EACH(known, &space->loaded_files)
		if (known->file == loaded.file && known->bias == loaded.bias)
			return;
	/* It is known before it is set, so that a rescue finds it. */
	PUSH(&space->arena, &space->loaded_files, loaded);
	const char *problem =
		breakpoints_set(tracer, task, lines, &space->loaded_files.items[space->loaded_files.count - 1]);
	if (problem && is_needed(loaded.file) && proc_is_alive(task->pid))
		note_problem(tracer, &loaded, problem);
	else if (!problem && probed(tracer, &loaded))
		probed(tracer, &loaded)->seen_in = task->pid;
	if (!problem && is_overdue && is_needed(loaded.file))
		session_note(tracer->engine.session,
		             "%s was mapped without the loader's announcing it, and is probed only now, "
		             "so its first hits may be missing; use --engine kernel",
		             loaded.file->image->path);
	space->changes++;
}

static bool is_still_loaded(const struct task *task, const maps_lines *lines, const struct loaded_file *loaded)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list biases = image_load_biases(&arena, task->tid, lines, loaded->file->image);
	return number_list_has(&biases, loaded->bias);
}

static bool has_gone(const struct tracer *tracer, const struct task *task, const maps_lines *lines,
                     const struct loaded_file *loaded)
{
	/* Code that a program is moving onto huge pages is no longer its file's, but has the breakpoints all the same.
	 */
	if (loaded->detours && loaded_file_is_there(tracer, task->space, loaded))
		return false;
	return !is_still_loaded(task, lines, loaded);
}

static void forget_unmapped(struct tracer *tracer, struct task *task, const maps_lines *lines)
{
	struct space *space = task->space;
	size_t kept = 0;
	FOR_EACH(loaded, &space->loaded_files) {
		if (has_gone(tracer, task, lines, loaded)) {
			detours_unmap(tracer, task, loaded);
			space->changes++;
		} else {
			space->loaded_files.items[kept++] = *loaded;
		}
	}
	space->loaded_files.count = kept;
}

void space_mend(struct tracer *tracer, const struct space *space)
{
	FOR_EACH(loaded, &space->loaded_files) {
		struct image *image = loaded->file->image;
		if (!loaded->detours || image_is_overwritten(image) || !loaded_file_is_there(tracer, space, loaded) ||
		    !breakpoints_mend(tracer, space, loaded))
			continue;
		if (probed(tracer, loaded))
			probed(tracer, loaded)->has_problem = true;
		session_note(
			tracer->engine.session,
			"breakpoints in %s had gone, and are put back; hits in between are missing. The program may "
			"have discarded or reloaded pages of code (madvise), or another tracer removed them",
			image->path);
	}
}

static bool lacks_a_probed_file(const struct tracer *tracer, const struct space *space)
{
	size_t placed = 0;
	FOR_EACH(loaded, &space->loaded_files)
		placed += probed(tracer, loaded) != NULL;
	return placed < tracer->engine.session->presence.files.count;
}

static void note_hidden_maps(struct tracer *tracer, const struct task *task)
{
	if (ptrace_engine_of(tracer)->has_noted_hidden_maps || !lacks_a_probed_file(tracer, task->space))
		return;
	ptrace_engine_of(tracer)->has_noted_hidden_maps = true;
	session_note(tracer->engine.session,
	             "process %d is not dumpable, so the libraries that it loads from now on are "
	             "not seen, and not probed; record as root",
	             task->pid);
}

void space_follow_mappings(struct tracer *tracer, struct task *task, const maps_lines *lines)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (!lines->count) {
		forget_unmapped(tracer, task, lines);
		note_hidden_maps(tracer, task);
		return;
	}
	struct ptrace_engine *engine = ptrace_engine_of(tracer);
	if (tracer->engine.watcher && !tracer->is_leaving)
		tracer->engine.watcher->on_hold(tracer->engine.watcher, task->pid, lines);
	if (!task->space->is_probed)
		files_add_loader(tracer, task->tid, lines);
	watches_follow_mappings(tracer, task, lines);
	forget_unmapped(tracer, task, lines);
	if (jumps_of(tracer))
		jumps_of(tracer)->before_placing(tracer, task, lines);
	FOR_EACH(file, &engine->files) {
		if (!(*file)->breakpoints.count || image_is_overwritten((*file)->image))
			continue;
		address_list biases = image_load_biases(&arena, task->tid, lines, (*file)->image);
		bool is_overdue = engine->is_mending && (size_t)(file - engine->files.items) < task->space->files_known;
		FOR_EACH(bias, &biases)
			place(tracer, task, lines, (struct loaded_file){ .file = *file, .bias = *bias }, is_overdue);
	}
	task->space->files_known = engine->files.count;
}

void space_inherit(const struct space *parent, struct space *child)
{
	FOR_EACH(loaded, &parent->loaded_files) {
		struct loaded_file copy = *loaded;
		if (copy.has_jump)
			copy.has_jump =
				arena_copy(&child->arena, copy.has_jump, copy.file->breakpoints.count * sizeof(bool));
		PUSH(&child->arena, &child->loaded_files, copy);
	}
	child->files_known = parent->files_known;
}

static bool has_breakpoints(const struct space *space)
{
	FOR_EACH(loaded, &space->loaded_files)
		if (loaded->detours)
			return true;
	return false;
}

void space_restore(struct tracer *tracer, struct task *task)
{
	struct space *space = task->space;
	if (!has_breakpoints(space) || space->is_stuck)
		return;
	if (!space_open_held(tracer, task, false)) {
		space->is_stuck = proc_is_alive(task->pid) && !proc_stat(task->tid).is_exiting;
		return;
	}
	FOR_EACH(loaded, &space->loaded_files) {
		if (loaded->detours && loaded_file_is_there(tracer, space, loaded))
			breakpoints_lift_with_detours(tracer, space, loaded);
		detours_unmap(tracer, task, loaded);
	}
	space->loaded_files.count = 0;
}
