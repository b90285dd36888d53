/* Giving a process its jumps, and saying where it gets none. Most of these are for struct jump_hooks. */
#pragma once

#include "record/jump/jump_engine.h"

void placing_prepare(struct tracer *tracer, struct task *task, const maps_lines *lines);
void placing_patch(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded);
/* Says how many of the file's places have breakpoints, but for those that may yet get jumps. */
void placing_note_breakpoints(struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                              const char *cause);
void placing_unmap_stubs(struct tracer *tracer, struct task *task, const struct loaded_file *loaded);
