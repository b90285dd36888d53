/* Running one stopped thread a short way, and waiting for it. What other threads report meanwhile stays queued. */
#pragma once

#include "record/inferior/tracer.h"

/* Each is false if the thread has ended. A pause comes before it runs any instruction. */
bool task_run_to_pause(struct tracer *tracer, struct task *task);
/* To the next entry or exit of a system call. */
bool task_run_to_call(struct tracer *tracer, struct task *task);
/*
 * To a SIGTRAP of its own making, which it is not given. False also if it has faulted, and then that stop is queued; or
 * if it runs for long, and then it has been paused. Its other signals should be blocked.
 */
bool task_run_to_trap(struct tracer *tracer, struct task *task, bool is_one_step, siginfo_t *trap);
/* Whether a stop of the thread waits in the queue, so that it must not be resumed before that is handled. */
bool task_has_queued_stop(const struct tracer *tracer, const struct task *task);
