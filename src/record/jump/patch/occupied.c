#include "record/jump/patch/occupied.h"

#include "image/own_symbols.h"
#include "record/inferior/memory.h"
#include "record/ptrace/lookup.h"

/* A stack for signals may lie in a heap, as Go's does. */
enum { DEEPEST_STACK = 64 << 20, GO_SIGNAL_STACK = 32 << 10, WORDS_AT_ONCE = 16 << 10 };

struct search {
	const struct space *space;
	const struct stubs *stubs;
	struct patched_range code;
	struct occupant *occupants;
};

/* NULL unless one of its later instructions starts there. */
static const struct window *window_around(const struct stubs *stubs, uint64_t address)
{
	uint64_t linked = address - stubs->bias;
	const struct window *window = window_containing(&stubs->file->windows, linked);
	return window && linked != window->start && window_has_instruction_at(window, linked) ? window : NULL;
}

static void consider(const struct search *search, uint64_t word, uint64_t address)
{
	const struct window *window =
		word - search->code.start < search->code.size ? window_around(search->stubs, word) : NULL;
	if (window)
		search->occupants[window - search->stubs->file->windows.items] = (struct occupant){ word, address };
}

static void search_memory(const struct search *search, uint64_t start, uint64_t end)
{
	AUTO_FREE uint64_t *words = xresize(NULL, MIN(end - start + sizeof(*words), WORDS_AT_ONCE * sizeof(*words)));
	for (uint64_t at = start - start % sizeof(*words); at < end; at += WORDS_AT_ONCE * sizeof(*words)) {
		size_t count = MIN((end - at) / sizeof(*words), WORDS_AT_ONCE);
		if (!space_read(search->space, at, words, count * sizeof(*words)))
			continue;
		for (size_t i = 0; i < count; i++)
			consider(search, words[i], at + i * sizeof(*words));
	}
}

/* The start of Go's runtime.g. */
struct goroutine {
	uint64_t stack_low, stack_high;
	uint64_t guards[2], panic, defer;
	uint64_t thread; /* that runs it, or 0 */
	uint64_t saved_stack_pointer;
};

/* Takes the thread that is on its stack, if one is, off `stack_pointers`. */
static void search_goroutine(const struct search *search, const struct goroutine *goroutine,
                             address_list *stack_pointers)
{
	uint64_t low = goroutine->stack_low, size = goroutine->stack_high - low;
	uint64_t start = !goroutine->thread && goroutine->saved_stack_pointer - low < size
	                         ? goroutine->saved_stack_pointer
	                         : low;
	FOR_EACH(pointer, stack_pointers)
		start = *pointer - low < size ? *pointer : start;
	KEEP_IF(pointer, stack_pointers, *pointer - low >= size);
	if (size <= INT32_MAX)
		search_memory(search, start, goroutine->stack_high);
}

/* False without the symbol that lists them. A plugin has one too, but it is the program's that is used. */
static bool search_goroutines(const struct search *search, address_list *stack_pointers)
{
	uint64_t symbol = image_own_symbol(search->stubs->file->traced->image, "runtime.allgs"), address;
	struct {
		uint64_t items, count;
	} all;
	struct goroutine goroutine;
	if (!symbol || !space_read(search->space, search->stubs->bias + symbol, &all, sizeof(all)) || !all.count)
		return false;
	for (uint64_t i = 0; i < all.count; i++) {
		if (!space_read(search->space, all.items + i * sizeof(address), &address, sizeof(address)) ||
		    !space_read(search->space, address, &goroutine, sizeof(goroutine)))
			return false;
		search_goroutine(search, &goroutine, stack_pointers);
	}
	return true;
}

static bool has_go_code(const struct jump_file *file)
{
	FOR_EACH(window, &file->windows)
		if (window->is_go)
			return true;
	return false;
}

void occupied_windows_find(const struct tracer *tracer, const struct space *space, const maps_lines *lines,
                           const struct stubs *stubs, struct occupant *occupants)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct search search = { space, stubs, stubs_patched_range(stubs), occupants };
	struct thread_registers general;
	address_list stack_pointers = { 0 };
	bool is_go = has_go_code(stubs->file);

	FOR_EACH(address, &space->patched->old_exits)
		consider(&search, *address, 0);
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->space == space && task_get_registers(tracer, task, &general))
			PUSH(&arena, &stack_pointers, *tracer->live->general(&general, tracer->arch->sp));
	if (is_go && !search_goroutines(&search, &stack_pointers))
		FOR_EACH(line, lines) /* their stacks are in the heap */
			if (line->writable && !line->shared && !line->inode)
				search_memory(&search, line->mapping.start, line->mapping.end);
	FOR_EACH(pointer, &stack_pointers) {
		const struct maps_line *line = maps_line_at(lines, *pointer);
		if (line)
			search_memory(&search, *pointer,
			              MIN(line->mapping.end, *pointer + (is_go ? GO_SIGNAL_STACK : DEEPEST_STACK)));
	}
}

bool occupant_has_gone(const struct space *space, struct occupant occupant)
{
	uint64_t word;
	return occupant.address && (!space_read(space, occupant.address, &word, sizeof(word)) || word != occupant.word);
}

/* With `is_past_hit`, its place there has had its hit. */
static uint64_t copy_of(const struct stubs *stubs, const struct window *window, uint64_t pc, bool is_past_hit)
{
	const stub_marks *marks = &stubs->code.marks;
	size_t at = COUNT_UP_TO(marks, stubs_trampoline(stubs, window) - stubs->code.start) - 1;
	while (marks->items[at].pc != pc || (is_past_hit && !marks->items[at].is_in_copy))
		at++;
	return stubs->code.start + marks->items[at].offset;
}

static bool vacate(const struct tracer *tracer, const struct space *space, const struct stubs *stubs,
                   const bool *is_free, struct thread_registers *general)
{
	const window_list *windows = &stubs->file->windows;
	uint64_t *pc = pc_of(tracer, general);
	struct detour detour;
	const struct detour_point *point = space_detour_at(tracer, space, *pc, &detour);
	if (point)
		detour_abandon(tracer, point, general);
	bool is_past_hit = point && !point->is_done;
	const struct window *window =
		is_past_hit ? window_containing(windows, *pc - stubs->bias) : window_around(stubs, *pc);
	if (!window || !is_free[window - windows->items])
		return false;
	*pc = copy_of(stubs, window, *pc, is_past_hit);
	return true;
}

void occupied_windows_vacate(const struct tracer *tracer, const struct space *space, const struct stubs *stubs,
                             const bool *is_free)
{
	struct thread_registers general;
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->space == space && task_get_registers(tracer, task, &general) &&
		    vacate(tracer, space, stubs, is_free, &general))
			task_set_registers(tracer, task, &general);
}
