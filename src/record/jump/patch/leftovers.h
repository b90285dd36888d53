/*
 * A tracer that is killed leaves its jumps, which then only pass through. Their stubs start with a list of them, so the
 * next tracer can take them out. The stubs stay, since a thread or a signal frame may still be in one.
 */
#pragma once

#include "record/jump/patch/patched_space.h"

/* Every thread of the space is stopped, and it has no jumps of ours yet. */
void leftovers_remove(const struct tracer *tracer, struct space *space, const maps_lines *lines);
