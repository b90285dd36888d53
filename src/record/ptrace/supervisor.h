/*
 * A tracer that dies leaves its breakpoints behind. So the process that the user started only stands in for a child,
 * which does the whole run: kill -9 and Ctrl-Z then reach the stand-in, and the child can still serve or clean up.
 * If the child is killed instead, the stand-in takes the breakpoints out: it has the plan too, and shares a table of
 * the processes that have any.
 */
#pragma once

#include "probe/plan/plan.h"

/* Returns in the child. The stand-in ends with the child's exit status, or returns an error if that was killed. */
struct error *supervisor_split(const struct plan *plan);
/* Takes the child out of reach of the terminal and of signals to the job. Call it once the command is forked. */
void supervisor_withdraw(void);
/* For the parent of a tracer that had breakpoints only in loaders, and was ended by this signal. It says so. */
struct error *supervisor_clean_up_loaders(int signal);
