/*
 * Stopping a thread ends the system call that it sleeps in. The kernel restarts most calls by itself, but some waits,
 * such as epoll_wait, fail with EINTR. Their result is changed to ERESTARTNOHAND, which asks the kernel to restart them
 * unless a handler runs.
 *
 * That is all, if the thread stops before the kernel acts on the result. Where it stops afterwards
 * (`leaves_call_before_stop`), as on arm64, it is in one of these states:
 *
 *     the call       the pc              first register    what only the kernel knows
 *     restarts       on the call         its argument      how to restart it, and whether a handler cancels that
 *     has failed     after the call      -EINTR            the first argument
 *
 * A system call that we inject makes the kernel forget the last column. Both cases have one cure: with the pc on its
 * call, the thread *re-enters* it while an interrupt is pending. The call ends at once, and at its exit stop the result
 * can still be changed.
 *
 * The first argument that the kernel has kept is that of the thread's last call. A thread that has just returned from a
 * handler to a wait that really failed looks the same, but its last call was sigreturn. So once a handler may have
 * interrupted a wait, the thread is *in doubt*: a wait is restarted only if /proc showed it just before the interrupt.
 */
#pragma once

#include "record/inferior/tracer.h"

/* For a thread that has run untraced until now. */
void task_doubt_past_waits(const struct tracer *tracer, struct task *task);
/* PTRACE_INTERRUPT, for a thread that may be asleep. */
bool task_interrupt(struct task *task);
/* At the pause that follows. */
void task_restart_wait(struct tracer *tracer, struct task *task);
/* The same without running the thread or allocating, before it is let go. A pending handler may then not end the wait.
 */
void task_restart_wait_in_haste(const struct tracer *tracer, struct task *task);
/*
 * At a signal that is to be passed on; under ptrace even an ignored one ends a wait. Returns true if that is so and the
 * signal has been dropped: the thread is then at a pause.
 */
bool task_restart_wait_at_signal(struct tracer *tracer, struct task *task, struct thread_registers *general,
                                 int signal);
/* Before and after a call is injected into a thread that is at a pause. */
void task_keep_own_call(struct tracer *tracer, struct task *task);
