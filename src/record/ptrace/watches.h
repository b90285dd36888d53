/*
 * Watchpoints in the debug registers. Each thread has its own, and a new one starts with none. They can be changed only
 * while it is stopped, so at each stop it gets those that its process has by then.
 */
#pragma once

#include "record/ptrace/ptrace_engine.h"

void watches_follow_mappings(struct tracer *tracer, struct task *task, const maps_lines *lines);
void watches_update(struct tracer *tracer, struct task *task);
/*
 * At a trap that may be a watch's: takes the thread past the write, and returns a bit for each watch that it wrote to.
 * Where that takes a step, `trap` may become the step's, or the thread may have a further stop in the queue.
 */
unsigned watches_finish_write(struct tracer *tracer, struct task *task, siginfo_t *trap);
/* Before a thread is let go: its next write would kill it. */
void watches_clear(const struct tracer *tracer, const struct task *task);
/*
 * The same once the tracer has died, in two steps: a seized thread is safe already, while waiting for it can take long.
 * The first returns whether it got every thread of the process.
 */
bool watches_seize_untraced(struct arena *arena, pid_t pid, number_list *seized);
void watches_release_seized(const struct tracer *tracer, number_list *seized);

/* Whether the SIGTRAP is a watchpoint's, and nothing else. */
static inline bool trap_is_of_watch(const struct tracer *tracer, const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT && tracer->engine.watchpoints.sites.count;
}
