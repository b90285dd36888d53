/* Hits that the tracer does itself, as under ptrace, while the thread waits. */
#pragma once

#include "record/jump/jump_engine.h"

/* Those of the threads that ask. */
struct error *slow_hits_serve(struct tracer *tracer);

void slow_hits_explain(struct tracer *tracer);

/* For struct jump_hooks. Each leaves the stub what it needs to do without the tracer next time. */
void slow_hits_on_hit(struct tracer *tracer, struct task *task, const struct loaded_file *loaded,
                      const struct breakpoint *breakpoint, const struct machine *machine);
void slow_hits_on_tls_block(const struct task *task, const struct loaded_file *loaded, uint64_t thread_pointer,
                            uint64_t block);
