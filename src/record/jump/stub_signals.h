/*
 * No signal handler sees a thread in a stub: a backtrace would end there, a cancellation would skip destructors, Go
 * would not preempt, and a hit in the handler would tear the record. What is done depends on where the thread is:
 *
 *     where                                         a signal from outside                a fault
 *     in the window's first hit, not yet published  back to the window's start           the tracer does the hit
 *     in a later hit, not yet published             the tracer does the hit, and steps   likewise
 *     after a hit, or in a displaced instruction    single steps to the window's end     it is the program's own
 *
 * The program's own fault is reported at the original address. The handler may return there or to the next
 * instruction, which may be within the jump; so a window of several instructions gets breakpoints first.
 */
#pragma once

#include "record/jump/jump_engine.h"

/* Whether handling the thread's signal may give the session a hit. */
bool stub_signal_may_fire(struct tracer *tracer, const struct task *task, int signal);

/* For struct jump_hooks. */
bool stub_signal_take(struct tracer *tracer, struct task *task, siginfo_t *info, struct thread_registers *general);
bool stub_may_trap(const struct task *task);
bool stub_leave(const struct task *task, struct thread_registers *general);
bool stub_skip_hit(const struct tracer *tracer, const struct task *task);
