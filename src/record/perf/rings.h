/* The kernel's ring buffers, read out in time order. */
#pragma once

#include <linux/perf_event.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* Each CPU has one of each, so that a flood of one cannot push out another, and losses are counted apart. */
enum ring_kind { RING_HITS, RING_SIDE_BAND, RING_SAMPLES, RING_KINDS };

struct ring {
	enum ring_kind kind;
	int fd; /* of the event that owns it, or -1 */
	struct perf_event_mmap_page *control;
	size_t size, largest_record; /* the size is a power of two */
	struct buf queue, late;      /* `late` takes what is drained while the queue is being read */
	size_t read_at;
	uint64_t lost; /* records that have been counted so */
	/* Of a ring that is not perf's, and has no `control`: adds its new records to `queue`. */
	void (*take)(struct ring *ring, struct buf *queue);
	void *owner;
};

struct rings {
	struct ring *items;
	size_t count;
	bool is_delivering;
	/* Records may have been lost from this time until now. */
	void (*on_overflow)(void *context, struct ring *ring, uint64_t from);
	struct error *(*on_record)(void *context, const struct ring *ring, const struct perf_event_header *record);
	void *context;
};

/* Maps the ring, unless the CPU is offline. An event on ourselves owns it, so that it outlives any recorded thread. */
struct error *ring_open(struct ring *ring, int cpu);
/* Sends the event's records to the ring. Until then they are dropped, and not counted as lost. */
struct error *ring_connect(const struct ring *ring, int fd);
/* Returns when a ring is filling, one of `wake_fds` is readable, a signal comes, or the time is up. */
void rings_wait(const struct rings *rings, const int wake_fds[2], int timeout_ms);
void rings_drain(struct rings *rings);
/* Delivers what was drained and is older than `horizon`. */
struct error *rings_deliver(struct rings *rings, uint64_t horizon);
void rings_unmap(struct rings *rings);
void rings_free(struct rings *rings);
/* Samples start with an id, a pid and tid, and the time; other records end with a pid and tid, the time and an id. */
uint64_t record_time(const struct perf_event_header *record);
