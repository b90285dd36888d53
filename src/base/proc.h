/* What /proc says about processes. No other file reads or parses the files under /proc/PID. */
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

/* Whether our ids are those of the first PID namespace, which the kernel's own records use. */
bool proc_is_in_first_pid_namespace(void);
/* The inode of ours; 0 if /proc does not show this process. */
uint64_t proc_pid_namespace(void);

/* A field of the thread's status; 0 if there is none. */
uint64_t proc_status_field(pid_t tid, const char *name, int base);

/* A process as it knows itself, which may be in a container. */
struct proc_identity {
	pid_t own_pid;       /* in its own namespace */
	uid_t user;          /* who owns the files that it makes, by our numbers */
	uint64_t started_at; /* by realtime_ns, to a clock tick */
};

/* False if it has gone. */
bool proc_identity(pid_t pid, struct proc_identity *identity);

struct proc_stat {
	char state; /* R, S, D, T, Z...; 0 if the thread has gone */
	pid_t parent;
	bool is_exiting;
	int cpu; /* on which it last ran */
};

struct proc_stat proc_stat(pid_t tid);
/*
 * As from waitpid, of a process that is ending and has not been waited for; else -1. It is also 0 for a process that we
 * may not trace, and before Linux 5.17 for one whose main thread ended first.
 */
int proc_exit_status(pid_t pid);
/* It may be a zombie. */
bool proc_exists(pid_t tid);
/* Whether any thread of the process has yet to begin its exit. */
bool proc_is_alive(pid_t pid);
/* One through which its memory and its program can be reached: a main thread that has ended has neither. */
pid_t proc_living_thread(pid_t pid);

/* The system call that the thread sleeps in, with its six arguments. False if there is none, or we may not know. */
bool proc_sleeping_call(pid_t tid, long *number, uint64_t *arguments);
/* An entry of the auxiliary vector, such as AT_ENTRY; 0 if there is none. */
uint64_t proc_auxiliary_value(pid_t pid, uint64_t type);
/* Returns a descriptor, or -1 with errno. It allocates nothing once proc_check has been called. */
int proc_open_memory(pid_t tid, int access);

/* Whether one of its descriptors is shown as that. */
bool proc_has_open(pid_t pid, const char *target);

enum { COMM_SIZE = 16 };

/* A descriptor from which the thread's name can be read again and again; or -1. */
int proc_open_comm(pid_t pid, pid_t tid);
/* If the thread has gone, `name` stays as it is. */
void proc_read_comm(int fd, char name[COMM_SIZE + 1]);

/* One line of /proc/PID/maps. */
struct proc_mapping {
	uint64_t start, end, file_offset;
	uint64_t device, inode;
	const char *path; /* "" for anonymous memory */
	bool readable, writable, executable, shared, deleted;
};

typedef VEC(struct proc_mapping) proc_mappings;

/* The error's code is ESRCH if the process has gone. */
struct error *proc_maps(struct arena *arena, pid_t pid, proc_mappings *mappings);

number_list proc_processes(struct arena *arena);
/*
 * The living processes, but for this one, that go by the name: as ps shows it, as they were started, or as their
 * program's file is called. With a slash, those that run that very file.
 */
number_list proc_named(struct arena *arena, const char *name);
/* The words of its command line, which a server may have rewritten; none if they cannot be read. */
string_list proc_arguments(struct arena *arena, pid_t pid);
/* Oldest first. A thread that ends meanwhile can hide those after it. */
number_list proc_threads(struct arena *arena, pid_t pid);
/* The living descendants of `roots`, parents first, without the roots themselves or this process. */
number_list proc_descendants(struct arena *arena, const number_list *roots);
