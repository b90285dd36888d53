#include "record/jump/patch/occupied.h"

#include "record/inferior/memory.h"

/* A stack for signals may lie in a heap. */
enum { DEEPEST_STACK = 64 << 20, WORDS_AT_ONCE = 16 << 10 };

struct search {
	const struct space *space;
	const struct stubs *stubs;
	struct patched_range code;
	bool *is_wanted;
};

/* NULL unless one of its later instructions starts there. */
static const struct window *window_around(const struct stubs *stubs, uint64_t address)
{
	uint64_t linked = address - stubs->bias;
	const struct window *window = window_containing(&stubs->file->windows, linked);
	return window && linked != window->start && window_has_instruction_at(window, linked) ? window : NULL;
}

static void consider(const struct search *search, uint64_t word)
{
	const struct window *window =
		word - search->code.start < search->code.size ? window_around(search->stubs, word) : NULL;
	if (window)
		search->is_wanted[window - search->stubs->file->windows.items] = false;
}

static void search_memory(const struct search *search, uint64_t start, uint64_t end)
{
	AUTO_FREE uint64_t *words = xresize(NULL, WORDS_AT_ONCE * sizeof(*words));
	for (uint64_t at = start - start % sizeof(*words); at < end; at += WORDS_AT_ONCE * sizeof(*words)) {
		size_t count = MIN((end - at) / sizeof(*words), WORDS_AT_ONCE);
		if (!space_read(search->space, at, words, count * sizeof(*words)))
			continue;
		for (size_t i = 0; i < count; i++)
			consider(search, words[i]);
	}
}

static void search_stack(const struct search *search, const maps_lines *lines, uint64_t stack_pointer)
{
	const struct maps_line *line = maps_line_at(lines, stack_pointer);
	if (line)
		search_memory(search, stack_pointer, MIN(line->mapping.end, stack_pointer + DEEPEST_STACK));
}

static bool has_go_code(const struct jump_file *file)
{
	FOR_EACH(window, &file->windows)
		if (window->is_go)
			return true;
	return false;
}

void occupied_windows_find(const struct tracer *tracer, const struct space *space, const maps_lines *lines,
                           const struct stubs *stubs, bool *is_wanted)
{
	struct search search = { space, stubs, stubs_patched_range(stubs), NULL };
	struct thread_registers general;
	search.is_wanted = is_wanted;
	FOR_EACH(address, &space->patched->old_exits)
		consider(&search, *address);
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->space == space && task_get_registers(tracer, task, &general))
			search_stack(&search, lines, *tracer->live->general(&general, tracer->arch->sp));
	if (!has_go_code(stubs->file))
		return;
	FOR_EACH(line, lines) /* goroutines' stacks are in the heap */
		if (line->writable && !line->shared && !line->inode)
			search_memory(&search, line->mapping.start, line->mapping.end);
}

static uint64_t copy_of(const struct stubs *stubs, const struct window *window, uint64_t pc)
{
	const stub_marks *marks = &stubs->code.marks;
	size_t at = COUNT_UP_TO(marks, stubs_trampoline(stubs, window) - stubs->code.start);
	while (marks->items[at].pc != pc || !marks->items[at].is_covered)
		at++;
	return stubs->code.start + marks->items[at].offset;
}

void occupied_windows_vacate(const struct tracer *tracer, const struct space *space, const struct stubs *stubs)
{
	struct thread_registers general;
	for (const struct task *task = tracer->tasks; task; task = task->hh.next) {
		if (task->space != space || !task_get_registers(tracer, task, &general))
			continue;
		uint64_t *pc = pc_of(tracer, &general);
		const struct window *window = window_around(stubs, *pc);
		if (!window || !stubs_trampoline(stubs, window))
			continue;
		*pc = copy_of(stubs, window, *pc);
		task_set_registers(tracer, task, &general);
	}
}
