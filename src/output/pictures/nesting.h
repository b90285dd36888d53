/*
 * Whether a thread's calls nest. Those of coroutines need not: A starts, B starts, A returns, B returns. Calls come
 * in the order of their ends, so it is enough to know the outermost ones so far.
 *
 *	a call		outermost calls afterwards
 *	2 to 3		2-3
 *	4 to 5		2-3, 4-5
 *	1 to 6		1-6, which holds both
 *	5 to 8		1-6: it began within that call and ends outside, so it does not nest
 */
#pragma once

#include "base/arena.h"

enum { NESTING_THREADS = 4096 };

struct outermost_calls {
	struct interval *items; /* apart, and in order */
	size_t count, capacity;
};

struct nesting {
	/* Threads that share a slot count as one, which can only make more calls seem to overlap. */
	struct outermost_calls threads[NESTING_THREADS];
	size_t capacity; /* of them all, which is bounded */
};

/* Takes the call in, unless it overlaps an earlier one in part. */
bool nesting_add(struct nesting *nesting, int32_t tid, uint64_t start, uint64_t end);
void nesting_free(struct nesting *nesting);
