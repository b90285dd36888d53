/* How a process ended, for an engine that is not told: the kernel's record of an exit has no status. */
#pragma once

#include "base/util.h"

/* A run may follow thousands of processes, and its events need the descriptors more. */
enum { MOST_WATCHED_EXITS = 64 };

struct watched_exits {
	struct watched_exit {
		int32_t pid;
		int pidfd; /* or -1 */
	} items[MOST_WATCHED_EXITS];
	size_t count;
};

/* Keeps a pidfd, through which Linux 6.15 tells the status even after the parent has taken it. */
void exit_status_watch(struct watched_exits *watched, int32_t pid);
/* Of a process whose last thread has ended, as from waitpid; -1 if it can no longer be had. */
int exit_status_of(struct watched_exits *watched, int32_t pid);
void exit_status_forget(struct watched_exits *watched, int32_t pid);
void exit_status_forget_all(struct watched_exits *watched);
