#include "record/jump/patch/jumps.h"

#include "record/inferior/hold.h"
#include "record/inferior/memory.h"
#include "record/jump/patch/interceptions.h"
#include "record/jump/patch/occupied.h"
#include "record/ptrace/breakpoints.h"
#include "record/ptrace/files.h"

static bool has_bytes(const struct space *space, uint64_t address, const uint8_t *expected, size_t size)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE * MAX_INSTRUCTION_SIZE];
	return size <= sizeof(bytes) && space_read(space, address, bytes, size) && memcmp(bytes, expected, size) == 0;
}

bool patch_undo(const struct space *space, const struct patch *patch)
{
	return patch->address && has_bytes(space, patch->address, patch->bytes, patch->size) &&
	       space_write(space, patch->address, patch->original, patch->size);
}

static void set_live(const struct loaded_file *loaded, const struct window *window, bool has_jump)
{
	for (size_t i = 0; i < window->breakpoint_count; i++)
		loaded->has_jump[window->first_breakpoint + i] = has_jump;
}

/* Another tool may have a breakpoint or a patch there. */
static bool is_as_in_file(const struct space *space, uint64_t bias, const struct window *window)
{
	size_t size = window->end - window->start;
	return has_bytes(space, bias + window->start, window->instructions->bytes, size) &&
	       (size >= window_jump_size(window) ||
	        has_bytes(space, bias + window->start, window->original, window_jump_size(window))) &&
	       (!window->island || has_bytes(space, bias + window->island, window->island_original, LONG_JUMP_SIZE));
}

static bool has_breakpoint_in(const struct traced_file *file, const struct window *window)
{
	return file_has_breakpoint_between(file, window->start,
	                                   MAX(window->end, window->start + window_jump_size(window))) ||
	       (window->island && file_has_breakpoint_between(file, window->island, window->island + LONG_JUMP_SIZE));
}

static bool are_twins(const struct traced_file *one, const struct traced_file *other)
{
	return one != other && traced_file_is_of(one, other->image);
}

static bool overlaps(const window_list *windows, const struct window *window)
{
	size_t count = COUNT_UP_TO(windows, window->end - 1);
	return count && windows->items[count - 1].end > window->start;
}

/* Two plans may have sites in one file, each with windows of its own. */
static bool is_disputed(struct tracer *tracer, const struct space *space, const struct stubs *stubs,
                        const struct window *window)
{
	FOR_EACH(file, &ptrace_engine_of(tracer)->files)
		if (are_twins(*file, stubs->file->traced) && has_breakpoint_in(*file, window))
			return true;
	FOR_EACH(loaded, &space->loaded_files)
		if (loaded->stubs && loaded->stubs != stubs && loaded->bias == stubs->bias &&
		    are_twins(loaded->file, stubs->file->traced) && overlaps(&loaded->stubs->file->windows, window))
			return true;
	return false;
}

static bool reads_thread_locals(const struct traced_file *file)
{
	FOR_EACH(breakpoint, &file->breakpoints)
		FOR_EACH(site, &breakpoint->sites)
			if (capture_has_step((*site)->capture, STEP_TLS))
				return true;
	return false;
}

/* TLS_SLOTS if there is none. */
static size_t free_tls_slot(const struct patched_space *patched)
{
	uint64_t used = 0;
	FOR_EACH(stubs, &patched->stubs)
		used |= *stubs && (*stubs)->tls_slot < TLS_SLOTS ? UINT64_C(1) << (*stubs)->tls_slot : 0;
	return (size_t)__builtin_ctzll(~used);
}

static bool patch_write(const struct space *space, const struct patch *patch)
{
	return !patch->address || space_write(space, patch->address, patch->bytes, patch->size);
}

/* Hosts come before their guests, so that the code is whole at any moment at which the tracer may be killed. */
static void write_jumps(const struct space *space, const struct loaded_file *loaded, const bool *is_free,
                        bool short_ones)
{
	const window_list *windows = &loaded->stubs->file->windows;
	FOR_EACH(window, windows) {
		if (window->is_short != short_ones || !is_free[window - windows->items])
			continue;
		struct window_patches patches = stubs_patches(loaded->stubs, window);
		set_live(loaded, window, patch_write(space, &patches.island) && patch_write(space, &patches.jump));
	}
}

/* `is_wanted` is left with those that are free. */
static void defer_occupied(const struct space *space, const struct stubs *stubs, const struct occupant *occupants,
                           bool *is_wanted)
{
	const window_list *windows = &stubs->file->windows;
	FOR_EACH(window, windows) {
		const struct window *partner = window_partner(windows, window);
		size_t index = (size_t)(window - windows->items);
		struct occupant occupant =
			occupants[partner && !occupants[index].word ? (size_t)(partner - windows->items) : index];
		if (!is_wanted[index] || !occupant.word)
			continue;
		is_wanted[index] = false;
		PUSH(&space->patched->arena, &space->patched->deferred, { stubs, window, occupant });
	}
}

static void set_free_jumps(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                           const bool *is_free)
{
	occupied_windows_vacate(tracer, space, loaded->stubs, is_free);
	write_jumps(space, loaded, is_free, false);
	write_jumps(space, loaded, is_free, true);
}

const char *jumps_set(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded,
                      struct jump_file *file, const struct stub_options *options)
{
	struct space *space = task->space;
	struct patched_space *patched = space->patched;
	if (patched_space_free_number(patched) == MOST_STUBS)
		return "the process has too many probed files";
	struct stubs *stubs = xalloc(sizeof(*stubs));
	*stubs = (struct stubs){ 1, file, loaded->bias, patched_space_free_number(patched),
		                 .tls_slot = reads_thread_locals(loaded->file) ? free_tls_slot(patched) : TLS_SLOTS };
	AUTO_FREE bool *is_wanted = xalloc(file->windows.count * sizeof(bool));
	FOR_EACH(window, &file->windows)
		is_wanted[window - file->windows.items] =
			is_as_in_file(space, loaded->bias, window) && !is_disputed(tracer, space, stubs, window);
	const char *problem = stubs_build(stubs, tracer, task, lines, options, is_wanted);
	if (problem) {
		stubs_release(stubs);
		return problem;
	}
	patched_space_put(patched, stubs->number, stubs);
	loaded->has_jump = ARENA_ARRAY(&space->arena, bool, loaded->file->breakpoints.count);
	loaded->stubs = stubs;
	FOR_EACH(window, &file->windows)
		is_wanted[window - file->windows.items] = stubs_trampoline(stubs, window) != 0;
	AUTO_FREE struct occupant *occupants = xalloc(file->windows.count * sizeof(*occupants));
	occupied_windows_find(tracer, space, lines, stubs, occupants);
	defer_occupied(space, stubs, occupants, is_wanted);
	set_free_jumps(tracer, space, loaded, is_wanted);
	return NULL;
}

static void write_breakpoints_in(const struct tracer *tracer, const struct space *space,
                                 const struct loaded_file *loaded, const struct window *window, bool lifts)
{
	for (size_t i = 0; i < window->breakpoint_count; i++) {
		const struct breakpoint *breakpoint = &loaded->file->breakpoints.items[window->first_breakpoint + i];
		if (breakpoint_traps(loaded, breakpoint))
			space_write(space, loaded->bias + breakpoint->address,
			            lifts ? breakpoint->bytes : tracer->live->breakpoint,
			            tracer->live->breakpoint_size);
	}
}

/* Since it was deferred, the program or another plan may have taken its bytes or its padding. */
static void set_if_free_now(const struct tracer *tracer, const struct space *space, const maps_lines *lines,
                            const struct loaded_file *loaded, bool *is_wanted)
{
	const window_list *windows = &loaded->stubs->file->windows;
	AUTO_FREE struct occupant *occupants = xalloc(windows->count * sizeof(*occupants));
	occupied_windows_find(tracer, space, lines, loaded->stubs, occupants);
	defer_occupied(space, loaded->stubs, occupants, is_wanted);
	for (size_t i = 0; i < windows->count; i++)
		if (is_wanted[i])
			write_breakpoints_in(tracer, space, loaded, &windows->items[i], true);
	for (size_t i = 0; i < windows->count; i++)
		occupants[i] =
			(struct occupant){ is_wanted[i] && !is_as_in_file(space, loaded->bias, &windows->items[i]), 0 };
	size_t occupied = space->patched->deferred.count;
	defer_occupied(space, loaded->stubs, occupants, is_wanted);
	for (size_t i = occupied; i < space->patched->deferred.count; i++)
		write_breakpoints_in(tracer, space, loaded, space->patched->deferred.items[i].window, false);
	set_free_jumps(tracer, space, loaded, is_wanted);
}

void jumps_set_deferred(struct tracer *tracer, struct space *space, const maps_lines *lines)
{
	struct patched_space *patched = space->patched;
	FOR_EACH(loaded, &space->loaded_files) {
		if (!loaded->stubs)
			continue;
		const window_list *windows = &loaded->stubs->file->windows;
		AUTO_FREE bool *is_wanted = xalloc(windows->count * sizeof(bool));
		size_t count = patched->deferred.count;
		FOR_EACH(deferred, &patched->deferred)
			if (deferred->stubs == loaded->stubs)
				is_wanted[deferred->window - windows->items] = true;
		KEEP_IF(deferred, &patched->deferred, deferred->stubs != loaded->stubs);
		if (count == patched->deferred.count || !loaded_file_is_there(tracer, space, loaded))
			continue;
		set_if_free_now(tracer, space, lines, loaded, is_wanted);
		jumps_update_state(space, loaded);
		space->changes++;
	}
}

void threads_move(const struct tracer *tracer, const struct space *space, uint64_t from, uint64_t to)
{
	struct thread_registers general;
	for (const struct task *task = tracer->tasks; task; task = task->hh.next) {
		if (task->space != space || !task_get_registers(tracer, task, &general) ||
		    *pc_of(tracer, &general) != from)
			continue;
		*pc_of(tracer, &general) = to;
		task_set_registers(tracer, task, &general);
	}
}

void jumps_update_state(const struct space *space, struct loaded_file *loaded)
{
	const struct area *area = space->patched->area;
	loaded->has_traps = false;
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		loaded->has_traps |= breakpoint_traps(loaded, breakpoint);
		if (area && interception_sees_filters(breakpoint->interception) &&
		    !breakpoint_has_jump(loaded, breakpoint) && !breakpoint_is_needed(breakpoint))
			SHARED_PUT(area->header->has_filter, true);
	}
}

static void undo_window(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                        const struct window *window)
{
	struct window_patches patches = stubs_patches(loaded->stubs, window);
	if (window->island)
		threads_move(tracer, space, patches.island.address, patches.jump.address);
	patch_undo(space, &patches.jump);
	patch_undo(space, &patches.island);
	set_live(loaded, window, false);
	write_breakpoints_in(tracer, space, loaded, window, false);
}

/* Its trampoline stays, as threads may be there. */
void jump_turn_into_breakpoints(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                                const struct window *window)
{
	const struct window *partner = window_partner(&loaded->stubs->file->windows, window);
	if (!window_is_live(loaded, window))
		return;
	space_freeze(tracer, task);
	if (partner && partner->is_short)
		undo_window(tracer, task->space, loaded, partner);
	undo_window(tracer, task->space, loaded, window);
	if (partner && !partner->is_short)
		undo_window(tracer, task->space, loaded, partner);
	jumps_update_state(task->space, loaded);
	task->space->changes++;
}

static bool has_gained_sites(const struct stubs *stubs, const struct window *window)
{
	for (size_t i = window->first_breakpoint; i < window->first_breakpoint + window->breakpoint_count; i++)
		if (stubs->plans[i]->sites.count != stubs->file->traced->breakpoints.items[i].sites.count)
			return true;
	return false;
}

size_t jumps_remove_for_late_sites(struct tracer *tracer, struct task *task)
{
	size_t count = 0;
	FOR_EACH(loaded, &task->space->loaded_files) {
		if (!loaded->stubs)
			continue;
		FOR_EACH(window, &loaded->stubs->file->windows) {
			if (!window_is_live(loaded, window) ||
			    !(has_gained_sites(loaded->stubs, window) ||
			      is_disputed(tracer, task->space, loaded->stubs, window)))
				continue;
			jump_turn_into_breakpoints(tracer, task, loaded, window);
			count++;
		}
	}
	return count;
}

bool jumps_are_in_place(const struct space *space, const struct loaded_file *loaded)
{
	FOR_EACH(window, &loaded->stubs->file->windows) {
		struct patch jump = window_is_live(loaded, window) ? stubs_patches(loaded->stubs, window).jump
		                                                   : (struct patch){ 0 };
		if (jump.size == LONG_JUMP_SIZE && has_bytes(space, jump.address, jump.bytes, jump.size))
			return true;
	}
	return false;
}

void jumps_find_lost(const struct space *space, struct loaded_file *loaded)
{
	FOR_EACH(window, &loaded->stubs->file->windows)
		if (window_is_live(loaded, window) &&
		    has_bytes(space, loaded->bias + window->start, window->original, window_jump_size(window)))
			set_live(loaded, window, false);
	jumps_update_state(space, loaded);
}

void jumps_remove(const struct space *space, const struct loaded_file *loaded)
{
	FOR_EACH(window, &loaded->stubs->file->windows) {
		if (!window_is_live(loaded, window))
			continue;
		struct window_patches patches = stubs_patches(loaded->stubs, window);
		space->patched->stays_mapped |= !patch_undo(space, &patches.jump);
		patch_undo(space, &patches.island);
	}
}

void jumps_list(void *tracer, int32_t pid, struct arena *arena, placed_jumps *jumps)
{
	const struct space *space = tracer_space_of(tracer, pid);
	for (size_t i = 0; space && i < space->loaded_files.count; i++) {
		const struct loaded_file *loaded = &space->loaded_files.items[i];
		if (!loaded->stubs)
			continue;
		FOR_EACH(window, &loaded->stubs->file->windows) {
			if (!window_is_live(loaded, window))
				continue;
			struct patch patch = stubs_patches(loaded->stubs, window).jump;
			struct placed_jump jump = { patch.address, patch.end, patch.size, { 0 } };
			memcpy(jump.bytes, patch.bytes, patch.size);
			PUSH(arena, jumps, jump);
		}
	}
}
