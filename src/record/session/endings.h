/* What becomes of the open calls and spans when a thread, a process or the run ends. */
#pragma once

#include "record/session/session.h"

/* The strand of a firing's thread, or with `goroutine`, of that. */
struct strand *session_strand(struct session *session, const struct firing *firing, uint64_t goroutine);
struct strand *session_process_strand(struct session *session, struct process *process);
struct strand *session_run_strand(struct session *session);

void endings_on_thread_end(struct session *session, const struct thread *thread);
/* It has ended, or with threads left, is about to run another program. */
void endings_on_process_end(struct session *session, struct process *process);
/* Settles the threads whose process has gone on for long enough. `running` is one that is seen to run now, or NULL. */
void endings_settle_threads(struct session *session, const struct process *running);
void endings_on_run_end(struct session *session);
