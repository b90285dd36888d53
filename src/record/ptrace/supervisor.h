/*
 * A tracer that dies leaves its breakpoints behind. So the process that the user started only stands in for a child,
 * which does the whole run: kill -9 and Ctrl-Z then reach the stand-in, and the child can still serve or clean up.
 */
#pragma once

#include "base/error.h"

/* Returns in the child. The stand-in ends with the child's exit status, or returns an error if that was killed. */
struct error *supervisor_split(void);
/* Takes the child out of reach of the terminal and of signals to the job. Call it once the command is forked. */
void supervisor_withdraw(void);
