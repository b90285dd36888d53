/*
 * One thread's ring, and its *backlog*: the records that have been copied out of it, and are not yet handled. Copying
 * is cheap, so a burst costs the program no wait; and nothing is looked at where the program could still change it.
 */
#pragma once

#include "record/jump/rings/area.h"

struct batch {
	struct batch *next;
	uint64_t copied_at; /* in ticks: no record in it can be later */
	size_t size, used;
	uint8_t bytes[];
};

struct thread_ring {
	struct thread_block *block; /* NULL once its thread has gone */
	uint64_t start;             /* of the ring, in the process */
	uint64_t tail;              /* from there */
	struct batch *first, *last;
	bool is_damaged; /* something was found in it that no stub writes; whoever says so clears this */
};

/* Copies out what is new, and returns how many bytes that is. */
size_t thread_ring_collect(struct thread_ring *ring);
/* Frees the oldest, and takes its size off `backlog`. */
void thread_ring_drop_batch(struct thread_ring *ring, size_t *backlog);

/* The oldest record, whose size and time are within bounds; or NULL. */
static inline const struct stub_record *thread_ring_peek(struct thread_ring *ring, size_t *backlog)
{
	enum { AHEAD = 1024 }; /* a backlog is far larger than the caches */
	for (struct batch *batch; (batch = ring->first); thread_ring_drop_batch(ring, backlog)) {
		struct stub_record *record = (struct stub_record *)(batch->bytes + batch->used);
		size_t left = batch->size - batch->used;
		if (left >= sizeof(*record) && record->size >= sizeof(*record) && record->size <= left &&
		    record->size % sizeof(uint64_t) == 0) {
			__builtin_prefetch((const char *)record + MIN(left, AHEAD));
			record->ticks = MIN(record->ticks, batch->copied_at);
			return record;
		}
		ring->is_damaged = true;
	}
	return NULL;
}

static inline void thread_ring_pop(struct thread_ring *ring, size_t *backlog)
{
	struct batch *batch = ring->first;
	batch->used += ((const struct stub_record *)(batch->bytes + batch->used))->size;
	if (batch->used == batch->size)
		thread_ring_drop_batch(ring, backlog);
}
