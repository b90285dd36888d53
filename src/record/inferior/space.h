/* The memory that threads, and a vfork child, share. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

struct loaded_file;
struct patched_space;
struct tracer;

struct space {
	unsigned users;
	pid_t pid;                            /* under which it is in patched_pids.h's table, or 0 */
	int memory;                           /* /proc/PID/mem; space_open may have to open it again */
	VEC(struct loaded_file) loaded_files; /* the engine defines and fills them */
	unsigned changes;                     /* to loaded_files */
	size_t files_known;                   /* how many files the engine had when it last looked at the mappings */
	struct patched_space *patched;        /* the jump engine's; or NULL */
	bool is_probed;
	bool is_stuck;        /* the engine's patches cannot be taken out, so it cannot be let go */
	bool may_be_patched;  /* a copy of one that was changing, or whose owner has gone */
	uint64_t system_call; /* where it has that instruction, or 0 */
	struct arena arena;
};

struct space *space_new(void);
struct space *space_copy(const struct tracer *tracer, const struct space *space);
void space_release(struct tracer *tracer, struct space *space);
/* Enters the process in the table of those that may be patched, and takes it out. */
void space_announce(struct space *space, pid_t pid);
void space_withdraw(struct space *space);
