/* Giving a process its jumps, and saying where it gets none. Most of these are for struct jump_hooks. */
#pragma once

#include "record/jump/jump_engine.h"

void placing_prepare(struct tracer *tracer, struct task *task, const maps_lines *lines);
void placing_patch(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded);
/* If the space has windows that were occupied. */
void placing_plan_retries(struct tracer *tracer, const struct space *space);
/* Now and then. It may stop every thread. */
void placing_retry(struct tracer *tracer);
void placing_unmap_stubs(struct tracer *tracer, struct task *task, const struct loaded_file *loaded);
