/* What to do each time a traced thread stops. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

struct error *stops_handle(struct tracer *tracer, struct wait_result result);
/* All that is to be done at the breakpoint, but for resuming the thread. The tracer may have left afterwards. */
struct error *stops_do_hit(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                           const struct breakpoint *breakpoint, const struct thread_registers *general);
