/* System calls that a traced thread makes for us, without a trace in its registers, signals or code. */
#pragma once

#include "record/inferior/tracer.h"

/* Has a stopped thread make a system call. A failure is a negated errno. */
int64_t task_call(struct tracer *tracer, struct task *task, struct system_call call);
/* Finds the instruction for that, while the mappings can still be read. */
void space_find_system_call(const struct tracer *tracer, struct space *space, const maps_lines *lines);
bool task_has_own_filter(const struct task *task);
