/* The traced processes as they were at the moment of the record being handled. */
#pragma once

#include <uthash.h>

#include "base/proc.h"
#include "image/loader/address_map.h"
#include "record/process/exit_status.h"

/* One of the run's watchpoints, in one process. */
struct watched_bytes {
	uint64_t address; /* 0 while it is not set */
	uint64_t bias;    /* of the site's file */
	uint64_t latest;  /* as the last write that was seen left them */
	const struct reason *why_unknown;
	uint64_t sure_from;    /* a write that is reported before this time may be in `latest` already */
	unsigned losses_known; /* how many loss windows had opened by then */
	int32_t writer;        /* the thread of that write, or 0 */
	uint64_t written_at;
};

struct process {
	int32_t pid;
	size_t threads;
	struct address_map map;
	bool map_is_stale;          /* side-band records were lost: read it again before use */
	uint64_t map_doubted_until; /* by monotonic_ns: it was read then, and may have differed before */
	bool has_just_executed;
	bool keeps_frame_pointers; /* its generated code has been seen to */
	struct watched_bytes watched[MOST_WATCHPOINTS];
	/* For presence/. */
	bool has_probed_file, needs_check, is_given_up;
	unsigned checked_in_round;
	struct open_call *calls, *scoped_calls; /* the second has those of scopes again, the latest first */
	/* For the records of what it leaves unfinished. */
	struct strand *strands;
	bool cancels_threads, resumes_calls; /* the second: after they seemed to have been left, as coroutines do */
	bool has_exit_status;                /* an engine has told it */
	int exit_status;
	UT_hash_handle hh;
};

struct thread {
	int32_t tid;
	struct process *process;
	char comm[COMM_SIZE + 1];
	unsigned losses_known; /* how many loss windows had opened at its last hit that a jump can cancel */
	uint32_t watch_serials[MOST_WATCHPOINTS]; /* where it has a watchpoint twice, the one that counts; or 0 */
	void *engine_data;                        /* freed with the thread */
	UT_hash_handle hh;
};

struct processes {
	struct image_set *images;
	struct process *by_pid;
	struct thread *by_tid, *latest;
	struct known_file *files;
	bool is_live; /* a record is handled while its thread stands still, so /proc can tell what the map lacks */
	struct watched_exits watched_exits;
	/* Called before a thread ends; it may be NULL. */
	void (*on_thread_end)(struct processes *processes, struct thread *thread);
	/* Called before a process ends or runs another program. */
	void (*forget)(struct processes *processes, struct process *process);
	/* Called before a mapping is added; it may be NULL. */
	void (*on_map)(struct processes *processes, struct process *process, const struct maps_line *line);
};

/* One that is not known yet is read from /proc. */
struct thread *processes_thread(struct processes *processes, int32_t pid, int32_t tid);
struct process *processes_find(const struct processes *processes, int32_t pid);
struct thread *processes_find_thread(const struct processes *processes, int32_t tid);
/* Reads the process and its threads from /proc now. */
void processes_snapshot(struct processes *processes, int32_t pid);
/* Returns the new thread; NULL if it was known. */
struct thread *processes_fork(struct processes *processes, struct thread *parent, int32_t pid, int32_t tid);
void processes_exec(struct processes *processes, struct thread *thread);
void processes_exit(struct processes *processes, struct thread *thread);
void processes_map(struct processes *processes, struct process *process, const struct maps_line *line);
void processes_distrust_maps(struct processes *processes);
void processes_free(struct processes *processes);

const struct mapping *process_mapping(struct processes *processes, struct process *process, uint64_t address);
/* The same, with its file's image opened if that can be done. */
const struct mapping *process_code_mapping(struct processes *processes, struct process *process, uint64_t address);
