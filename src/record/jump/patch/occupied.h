/*
 * A thread that has been interrupted within a window would come back into the middle of its jump. One that is there now
 * can be moved. But a signal frame, or a goroutine that was preempted, has that address in memory, among words that
 * only look like it. So wherever a stack has such a word, the window is left alone.
 */
#pragma once

#include "record/jump/patch/patched_space.h"

/* Clears `is_wanted` for those windows. Every thread of the space is stopped. */
void occupied_windows_find(const struct tracer *tracer, const struct space *space, const maps_lines *lines,
                           const struct stubs *stubs, bool *is_wanted);
/* Moves each thread that is within a window to the same instruction in its trampoline. */
void occupied_windows_vacate(const struct tracer *tracer, const struct space *space, const struct stubs *stubs);
