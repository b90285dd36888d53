/*
 * A thread that has been interrupted within a window would come back into the middle of its jump. One that is there now
 * can be moved. But a signal frame, or a goroutine that was preempted, has that address in memory, among words that
 * only look like it. So wherever a stack has such a word, the window is *occupied*, and gets no jump for now.
 */
#pragma once

#include "record/jump/patch/patched_space.h"

/* Sets `occupants`, by window. Every thread of the space is stopped. */
void occupied_windows_find(const struct tracer *tracer, const struct space *space, const maps_lines *lines,
                           const struct stubs *stubs, struct occupant *occupants);
/* The threads may be running. */
bool occupant_has_gone(const struct space *space, struct occupant occupant);
/* Moves each thread that is within a free window, or in a detour from one, to the same point in its trampoline. */
void occupied_windows_vacate(const struct tracer *tracer, const struct space *space, const struct stubs *stubs,
                             const bool *is_free);
