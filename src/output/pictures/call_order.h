/*
 * Puts records back in the order of the calls. A call is reported at its return, after all that it called, but its
 * duration tells when it began. So each thread's records are sorted by their beginnings, and a record is within the
 * latest call that outlasts it:
 *
 *	reported		in call order
 *	lex    2 to 3		main
 *	hit    4		  parse
 *	parse  1 to 5		    lex
 *	eval   6 to 9		    hit
 *	main   0 to 9		  eval		a tail call, which returns together with main
 *
 * The calls of coroutines need not nest: A begins, B begins, A returns, B returns. B then *overlaps* A, and stands
 * beside it. What happens while both are open may belong to either; it is put within B, and is *doubtful*.
 *
 * A goroutine moves between threads and shares them, so it counts as a thread of its own.
 *
 * Only calls hold other records. A span may end in any thread, so like a hit it is a moment: that of its beginning.
 */
#pragma once

#include "output/pictures/spool.h"
#include "value/hit.h"

struct thread_key {
	int32_t pid, tid;   /* a goroutine has its process's id for both */
	uint64_t goroutine; /* or 0 */
};

struct ordered_record {
	struct thread_key thread;
	uint64_t start, end; /* the same for a moment */
	uint64_t serial;
	uint64_t duration_ns;
	bool has_duration, is_unfinished;
	uint64_t payload[]; /* the bytes that came with it */
};

struct position {
	bool begins_thread;
	size_t depth; /* the number of calls that it is within */
	bool overlaps, is_doubtful;
};

/* A zeroed one is empty. */
struct call_order {
	struct spool spool;
	struct buf record; /* scratch */
	uint64_t count;
	uint64_t first_ns, last_ns;
	struct thread_key first_thread;
	bool has_many_threads;
};

struct error *call_order_add(struct call_order *order, const struct hit *hit, const struct buf *payload);

typedef struct error *record_visitor(void *context, const struct ordered_record *record, struct position position);
/* Thread by thread, in the order of their ids. It can be done once. */
struct error *call_order_walk(struct call_order *order, record_visitor *visit, void *context);
void call_order_free(struct call_order *order);
