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

static void drop_batch(struct thread_ring *ring, size_t *backlog)
{
	struct batch *batch = ring->first;
	ring->first = batch->next;
	*backlog -= batch->size;
	free(batch);
}

const struct stub_record *thread_ring_peek(struct thread_ring *ring, size_t *backlog)
{
	for (struct batch *batch; (batch = ring->first); drop_batch(ring, backlog)) {
		struct stub_record *record = (struct stub_record *)(batch->bytes + batch->used);
		size_t left = batch->size - batch->used;
		if (left >= sizeof(*record) && record->size >= sizeof(*record) && record->size <= left &&
		    record->size % sizeof(uint64_t) == 0) {
			record->ticks = MIN(record->ticks, batch->copied_at);
			return record;
		}
		ring->is_damaged = true;
	}
	return NULL;
}

void thread_ring_pop(struct thread_ring *ring, size_t *backlog)
{
	struct batch *batch = ring->first;
	batch->used += ((const struct stub_record *)(batch->bytes + batch->used))->size;
	if (batch->used == batch->size)
		drop_batch(ring, backlog);
}

void thread_ring_discard(struct thread_ring *ring, size_t *backlog)
{
	while (ring->first)
		drop_batch(ring, backlog);
}
