/* What /proc says about other processes. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

/* A /proc that was mounted in another PID namespace gives our ids to other processes. */
bool proc_is_ours(void);
/* The same as an error, for whatever cannot do without. */
struct error *proc_check(void);
/* /proc/PID/ENTRY. Where /proc is not ours, a path that leads nowhere. */
const char *proc_path(struct arena *arena, pid_t pid, const char *entry);

/* A field of the thread's status; 0 if there is none. */
uint64_t proc_status_field(pid_t tid, const char *name, int base);

struct proc_stat {
	char state; /* R, S, D, T, Z...; 0 if the thread has gone */
	pid_t parent;
	bool is_exiting;
};

struct proc_stat proc_stat(pid_t tid);
/* It may be a zombie. */
bool proc_exists(pid_t tid);
/* Whether any thread of the process has yet to begin its exit. */
bool proc_is_alive(pid_t pid);
/* One through which its memory and its program can be reached: a main thread that has ended has neither. */
pid_t proc_living_thread(pid_t pid);

address_list proc_processes(struct arena *arena);
/* Oldest first. A thread that ends meanwhile can hide those after it. */
address_list proc_threads(struct arena *arena, pid_t pid);
/* The living descendants of `roots`, parents first, without the roots themselves or this process. */
address_list proc_descendants(struct arena *arena, const address_list *roots);
