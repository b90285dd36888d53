/* How a process ended, for an engine that is not told: the kernel's record of an exit has no status. */
#pragma once

#include "record/process/processes.h"

/* Keeps a pidfd, through which Linux 6.15 tells the status even after the parent has taken it. */
void exit_status_watch(struct processes *processes, struct process *process);
/* Of a process whose last thread has ended, as from waitpid; -1 if it can no longer be had. */
int exit_status_of(const struct process *process);
