/* Letting the processes go as they were. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* Restores every process, and lets it go. */
void tracer_leave(struct tracer *tracer);
/* Afterwards, serves those that are stuck; returns whether any is left. */
bool tracer_tend(struct tracer *tracer);
/* For a stopped thread that is alone in its address space: it is let go before it runs any of its code. */
void task_leave_at_next_stop(struct task *task);
/* At that stop. */
void task_leave(struct tracer *tracer, struct task *task);
