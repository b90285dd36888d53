#include "record/jump/patch/patched_space.h"

struct patched_space *patched_space_of(struct space *space)
{
	if (!space->patched) {
		space->patched = xalloc(sizeof(*space->patched));
		space->patched->users = 1;
	}
	return space->patched;
}

void patched_space_inherit(const struct space *parent, struct space *child)
{
	const struct patched_space *from = parent->patched;
	if (!from)
		return;
	struct patched_space *to = patched_space_of(child);
	to->area = from->area;
	if (to->area)
		to->area->users++;
	to->borrows_area = to->needs_own_area = to->area != NULL;
	to->plans_known = from->plans_known;
	to->has_c_library = from->has_c_library;

	for (uint32_t number = 0; number < from->stubs.count; number++) {
		if (from->stubs.items[number])
			from->stubs.items[number]->users++;
		patched_space_put(to, number, from->stubs.items[number]);
	}
	FOR_EACH(deferred, &from->deferred)
		PUSH(&to->arena, &to->deferred, *deferred);
	FOR_EACH(range, &from->old_areas)
		PUSH(&to->arena, &to->old_areas, *range);
}

void patched_space_release(struct patched_space *patched)
{
	if (!patched || --patched->users)
		return;
	FOR_EACH(stubs, &patched->stubs)
		stubs_release(*stubs);
	area_release(patched->area);
	arena_free(&patched->arena);
	free(patched);
}

uint32_t patched_space_free_number(const struct patched_space *patched)
{
	uint32_t number = 0;
	while (number < patched->stubs.count && patched->stubs.items[number])
		number++;
	return number;
}

void patched_space_put(struct patched_space *patched, uint32_t number, struct stubs *stubs)
{
	if (number == patched->stubs.count)
		PUSH(&patched->arena, &patched->stubs, NULL);
	KEEP_IF(deferred, &patched->deferred, deferred->stubs->number != number);
	stubs_release(patched->stubs.items[number]);
	patched->stubs.items[number] = stubs;
	patched->ranges.count = 0;
	FOR_EACH(each, &patched->stubs)
		if (*each)
			PUSH(&patched->arena, &patched->ranges, stubs_patched_range(*each));
}

static const struct window *window_with_island(const struct loaded_file *loaded, uint64_t linked)
{
	enum { FARTHEST = SHORT_JUMP_REACH + SHORT_JUMP_SIZE };
	const window_list *windows = &loaded->stubs->file->windows;
	for (size_t i = COUNT_UP_TO(windows, linked + FARTHEST);
	     i > 0 && windows->items[i - 1].start + FARTHEST >= linked; i--)
		if (linked && windows->items[i - 1].island == linked && window_is_live(loaded, &windows->items[i - 1]))
			return &windows->items[i - 1];
	return NULL;
}

struct loaded_file *space_stub_position(const struct space *space, const struct thread_registers *general,
                                        struct stub_position *position)
{
	FOR_EACH(loaded, &space->loaded_files) {
		if (!loaded->stubs)
			continue;
		if (stub_position(&loaded->stubs->code, space, general, position))
			return loaded;

		uint64_t *pc = live_arch_of_host()->general(&position->general, arch_of_host()->pc);
		const struct window *window = window_with_island(loaded, *pc - loaded->bias);
		if (window) {
			*pc = loaded->bias + window->start;
			return loaded;
		}
	}
	return NULL;
}

struct loaded_file *space_file_of_place(const struct space *space, uint64_t place)
{
	FOR_EACH(loaded, &space->loaded_files)
		if (loaded->stubs && loaded->stubs->number == place >> PLACE_BITS &&
		    place_index((uint32_t)place) < loaded->file->breakpoints.count)
			return loaded;
	return NULL;
}
