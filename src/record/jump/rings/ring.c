#include "record/jump/rings/ring.h"

#include "record/jump/rings/ticks.h"

static void append(struct thread_ring *ring, const uint8_t *older, size_t older_size, size_t newer_size)
{
	struct batch *batch = xresize(NULL, sizeof(*batch) + older_size + newer_size);
	*batch = (struct batch){ .size = older_size + newer_size };
	memcpy(batch->bytes, older, older_size);
	memcpy(batch->bytes + older_size, ring->block->ring, newer_size);
	batch->copied_at = ticks_now();
	*(ring->first ? &ring->last->next : &ring->first) = batch;
	ring->last = batch;
}

size_t thread_ring_collect(struct thread_ring *ring)
{
	struct thread_block *block = ring->block;
	uint64_t cursor = SHARED_GET(block->cursor) - ring->start, tail = ring->tail;
	if (cursor == tail)
		return 0;
	bool has_wrapped = cursor < tail;
	uint64_t end = has_wrapped ? SHARED_GET(block->wrapped_at) - ring->start : cursor;
	bool is_sound = MAX(cursor, tail) <= RING_SIZE && end >= tail && end <= sizeof(block->ring) &&
	                (cursor | tail | end) % sizeof(uint64_t) == 0;
	if (is_sound)
		append(ring, block->ring + tail, end - tail, has_wrapped ? cursor : 0);
	ring->is_damaged |= !is_sound;
	ring->tail = cursor;
	SHARED_PUT(block->tail, ring->start + cursor);
	return is_sound ? ring->last->size : 0;
}

void thread_ring_drop_batch(struct thread_ring *ring, size_t *backlog)
{
	struct batch *batch = ring->first;
	ring->first = batch->next;
	*backlog -= batch->size;
	free(batch);
}
