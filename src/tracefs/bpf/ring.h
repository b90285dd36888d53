/*
 * The reading end of a BPF ring buffer. libbpf's reader will not do: it does not say when it has stopped at a record
 * that is still being written, and the records behind that one must not be overtaken by those of other rings.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct hit_ring {
	uint64_t *consumed;
	const uint64_t *produced; /* in the page before the data, which is mapped twice in a row */
	size_t size;
};

struct error *hit_ring_open(struct hit_ring *ring, size_t size, int *descriptor);
/* Adds its records to `queue`, each padded to 8 bytes. Returns whether those were all. */
bool hit_ring_take(const struct hit_ring *ring, struct buf *queue);
void hit_ring_close(struct hit_ring *ring);
