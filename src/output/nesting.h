/*
 * Whether a thread's calls nest. Those of coroutines need not: A starts, B starts, A returns, B returns. Calls come
 * in the order of their ends, so it is enough to know the outermost ones so far.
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
