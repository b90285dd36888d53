/*
 * Feeds the session from all threads' rings, in the order of time.
 *
 * A collection first takes the time, its *horizon*, and then copies what the rings have. A hit that caused another was
 * published before that one took its time. So handling the records up to the horizon, oldest first, never puts an
 * effect before its cause. A thread that is preempted between its time and its publishing is still in its stub, and
 * nothing can depend on that hit yet: it gets the time that has been reached.
 */
#pragma once

#include "record/jump/patch/patched_space.h"
#include "record/jump/rings/ring.h"
#include "record/jump/rings/ticks.h"

/* One thread's records. */
struct hit_source {
	struct thread_ring ring;
	pid_t pid, tid;
	struct patched_space *patched;
	struct filtered_hits counted, latest_counts;
	uint64_t lost;
	bool is_listed; /* among the busy ones */
	/* For thread_names.h. */
	bool has_new_hits;
	uint64_t thread_pointer, renamed_at;
};

struct recorder {
	struct tracer *tracer;
	bool counts_in_order;
	size_t given_backlog; /* by --buffer-size; or 0 */

	VEC(struct hit_source *) sources, busy; /* the second have a backlog */
	struct tick_clock clock;
	struct anchor horizon;
	size_t backlog;
	bool is_full;               /* so nothing is collected until the backlog has halved */
	size_t last_collected;      /* bytes */
	uint64_t fed_bytes, fed_ns; /* of late */
	bool has_asks;
	struct arena arena;
};

/* The thread's gs base is the caller's to set. NULL if its space has no block to spare. */
struct hit_source *recorder_add(struct recorder *recorder, const struct task *task);
/* The thread writes no more. */
void recorder_end(struct recorder *recorder, struct hit_source *source);
/* Unless the backlog is full. */
void recorder_collect(struct recorder *recorder);
/* Handles some of the records. `is_done` says that none is left from before the horizon. */
struct error *recorder_feed(struct recorder *recorder, bool *is_done);
/* Handles all that have been published by now. The tracer may have left afterwards. */
struct error *recorder_catch_up(struct recorder *recorder);
bool recorder_is_awaited(const struct recorder *recorder);
void recorder_free(struct recorder *recorder);
