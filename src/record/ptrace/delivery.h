/* The program's own signals reach it as they would untraced. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* Gives the thread a signal of its own, or ends the step that it took in order to get one. */
void deliver_signal(struct tracer *tracer, struct task *task, siginfo_t *info);
/* From now on the thread is resumed by single steps, and gets the signal once it is out of the engine's code. */
void signal_postpone(struct task *task, const siginfo_t *info);
void trap_action_watch(struct tracer *tracer, struct task *task);
void trap_action_restore(struct tracer *tracer, struct task *task);
