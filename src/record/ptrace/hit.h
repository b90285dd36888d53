/* A thread at a breakpoint, as the machine that expressions are evaluated on. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

struct error *tracer_fire(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                          const struct breakpoint *breakpoint, const struct thread_registers *general);
/* `written` has a bit for each watchpoint. */
struct error *tracer_fire_writes(struct tracer *tracer, struct task *task, unsigned written);
