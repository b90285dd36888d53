/* Which processes may have the engine's patches. The table is shared with a parent that outlives a killed tracer. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* Call it before the fork. On failure, errno says why. */
bool patched_pids_share(void);
/* Counts the address spaces that go by this id. It allocates nothing. */
void patched_pids_count(pid_t pid, int change);
/* The first one above `pid`, or 0. */
pid_t patched_pids_next(pid_t pid);
/* The tracer is crashing, but has let its threads go, and has withdrawn the processes that it cleaned. */
void patched_pids_set_rescued(void);
bool patched_pids_are_rescued(void);
/* They may have jumps, which stay. */
void patched_pids_set_jumped(void);
bool patched_pids_are_jumped(void);
/* Their threads may have watchpoints too. */
void patched_pids_set_watched(void);
bool patched_pids_are_watched(void);
