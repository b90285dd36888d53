/*
 * Which instructions each jump displaces. A jump has five bytes, and most instructions fewer, so it takes a *window* of
 * several, which control can enter only at the first. These are tried in turn, for a place at *:
 *
 *     from the place on        * push %rbp; mov %rsp,%rbp; push %rbx
 *     into dead padding        * ret; nopl 0(%rax)
 *     from an earlier start      add $8,%rsp; * ret
 *     a short jump             * pop %rbx; ret        to an *island*, a long jump nearby
 *
 * An island is in dead padding. Code without any, as at -O0, gets a *host*: a window of ten bytes or more, whose own
 * jump has left the second five unused.
 *
 * Places that are too close for a window each share one. A place that gets none keeps its breakpoint.
 */
#pragma once

#include "arch/x86/stub/trampoline.h"
#include "record/ptrace/traced_file.h"

/* Addresses are as linked. */
struct window {
	uint64_t start, end; /* of its instructions; `start` is first, for searching */
	uint64_t island;     /* or 0 */
	uint64_t partner;    /* the start of its host, or of its guest: they are set and given up together; or 0 */
	const struct instruction *instructions;
	size_t count;
	size_t first_breakpoint, breakpoint_count; /* a host that has none has its guest's first */
	uint8_t original[LONG_JUMP_SIZE], island_original[LONG_JUMP_SIZE];
	bool is_go, is_short;
};

typedef VEC(struct window) window_list;

/* By address. They live as long as the image and the arena. */
window_list windows_plan(struct arena *arena, const struct traced_file *file);
/* The one that has the address among its instructions, or NULL. */
const struct window *window_containing(const window_list *windows, uint64_t address);

bool window_has_instruction_at(const struct window *window, uint64_t address);

static inline const struct window *window_partner(const window_list *windows, const struct window *window)
{
	return window->partner ? window_containing(windows, window->partner) : NULL;
}

static inline size_t window_jump_size(const struct window *window)
{
	return window->is_short ? SHORT_JUMP_SIZE : LONG_JUMP_SIZE;
}
