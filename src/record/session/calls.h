/* What a call's entry leaves for its later sites, found again by process and CFA. */
#pragma once

#include "record/session/strands.h"
#include "value/capture/run.h"

/* Not by thread: a coroutine may be resumed on another. */
struct call_key {
	uint64_t frame, stack;
	int32_t pid;
	uint32_t id; /* of an entry state, or of the site whose next hit is cancelled */
};

enum call_state {
	CALL_INSIDE,
	CALL_JUMPING,   /* at a tail call to code whose returns are probed */
	CALL_ELSEWHERE, /* in that code */
	CALL_AWAY,      /* in other code, on its way back to a SITE_AFTER_CALL */
};

struct open_call {
	struct call_key key;
	enum call_state state;
	struct beginning entry;
	const struct entry_state *saver; /* NULL for a bypass */
	bool awaits_return, is_future;
	bool is_inherited; /* through fork: the parent's call is the one that counts if neither returns */
	bool is_given_up;  /* it is counted as unfinished already */
	uint64_t return_address;
	uint64_t jump_address; /* as linked, while it is CALL_JUMPING */
	struct saved_word *words;
	size_t word_count;
	struct open_call *outer; /* an earlier call that tail-called its way to this one, and returns with it */
	struct process *process;
	struct open_call *previous, *next; /* in the process */
	const struct probe *scope;         /* or NULL */
	bool has_kernel_hits; /* that were taken to be within it, with no stack pointer of its own to go by */
	struct open_call *previous_scoped, *next_scoped;
	size_t size;       /* with all that it owns */
	UT_hash_handle hh; /* last */
};

struct calls {
	struct open_call *table;
	struct open_call placeholder; /* its first entry: uthash frees a table that is empty, as after each call */
	struct open_call *spare;
	size_t bytes;
	uint64_t unfinished;       /* calls that awaited a return, and were dropped */
	uint64_t unready;          /* those of them that were futures */
	uint64_t resumed;          /* calls that were given up, and then returned */
	uint64_t abandoned_scopes; /* calls of a scope that were found to have ended unseen */
	uint64_t doubtful_scopes;  /* those with kernel hits, that were never seen to end */
	bool has_overflowed;
	bool has_stopped_counting; /* the run has had all its hits */
};

/* How it may end in the usual course, with no site to show that; or NULL. */
const char *call_unseen_end(const struct open_call *call);
struct open_call *calls_find(const struct calls *calls, const struct call_key *key);
/* A zeroed one, for calls_put. */
struct open_call *calls_new(struct calls *calls);
/*
 * Takes over `call`'s memory, and the place of any call with its key. Past a bound, the oldest are dropped. `strand`
 * may be NULL.
 */
void calls_put(struct calls *calls, struct open_call *call, struct strand *strand);
/* Counts it as unfinished now, and keeps it. */
void calls_give_up(struct calls *calls, struct open_call *call);
/* Gives it another key, in place of any call that has that. */
void calls_move(struct calls *calls, struct open_call *call, struct call_key key);
/* With `is_finished`, it is not counted as unfinished. */
void calls_drop(struct calls *calls, struct open_call *call, bool is_finished);
void calls_drop_process(struct calls *calls, struct process *process);
void calls_drop_all(struct calls *calls);
/* A forked child returns from the calls that its parent was in. */
void calls_inherit(struct calls *calls, const struct thread *parent, const struct thread *child);
