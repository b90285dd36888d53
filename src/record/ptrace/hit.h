/* A thread at a breakpoint, as the machine that expressions are evaluated on. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* With `floats`, the thread is at no ptrace stop, but waits in a stub. */
struct error *tracer_fire(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                          const struct breakpoint *breakpoint, const struct thread_registers *general,
                          const struct thread_registers *floats);
/* `written` has a bit for each watchpoint. */
struct error *tracer_fire_writes(struct tracer *tracer, struct task *task, unsigned written);
/* Whether anything looks at the CPU of their hits. */
bool sites_want_cpu(const struct session *session, const site_list *sites);
