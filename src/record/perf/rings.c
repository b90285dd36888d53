#include "record/perf/rings.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tracefs/bpf/machine/shared.h"
#include "tracefs/perf_event.h"

uint64_t record_time(const struct perf_event_header *record)
{
	const uint8_t *bytes = (const uint8_t *)record;
	bool is_hit = record->type == PERF_RECORD_SAMPLE || record->type == RECORD_OF_BPF;
	return read_number(is_hit ? bytes + offsetof(struct hit_record, time) : bytes + record->size - 16, 8);
}

/* perf's header has room for 64 KiB only. */
static size_t record_size(const struct perf_event_header *record)
{
	return record->type == RECORD_OF_BPF ? (((const struct hit_record *)record)->size + 7) & ~7U : record->size;
}

struct error *ring_open(struct ring *ring, int cpu)
{
	struct perf_event_attr owner = { .type = PERF_TYPE_SOFTWARE,
		                         .config = PERF_COUNT_SW_DUMMY,
		                         .disabled = 1,
		                         .watermark = 1,
		                         /* Waking for each record would triple the cost of a hit. */
		                         .wakeup_watermark = (uint32_t)(ring->size / 4),
		                         .use_clockid = 1,
		                         .clockid = CLOCK_MONOTONIC };
	ring->fd = perf_open(&owner, 0, cpu);
	if (ring->fd < 0)
		return errno == ENODEV ? NULL : perf_open_error(errno, "a ring buffer");
	void *memory = mmap(NULL, ring->size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED)
		return error_hint(error_errno(errno, "cannot map a ring buffer of %zu KiB", ring->size / 1024),
		                  "lower --buffer-size, or raise 'ulimit -l'");
	ring->control = memory;
	return NULL;
}

struct error *ring_connect(const struct ring *ring, int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 ? NULL
	                                                           : error_errno(errno, "cannot share a ring buffer");
}

void rings_wait(const struct rings *rings, const int wake_fds[2], int timeout_ms)
{
	AUTO_FREE struct pollfd *waits = xalloc((rings->count + 2) * sizeof(*waits));
	for (size_t i = 0; i < rings->count; i++)
		waits[i] = (struct pollfd){ rings->items[i].fd, POLLIN, 0 };
	for (size_t i = 0; i < 2; i++)
		waits[rings->count + i] = (struct pollfd){ wake_fds[i], POLLIN, 0 };
	poll(waits, rings->count + 2, timeout_ms);
}

static void drain(struct rings *rings, struct ring *ring, struct buf *queue)
{
	const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
	uint64_t tail = ring->control->data_tail, head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	size_t start = queue->length, size = head - tail, first = MIN(size, ring->size - tail % ring->size);
	buf_add(queue, data + tail % ring->size, first);
	buf_add(queue, data, size - first);
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);
	/* The kernel's LOST records come late, or never. Whatever was lost, was lost while the ring was this full. */
	if (__atomic_load_n(&ring->control->data_head, __ATOMIC_SEQ_CST) - tail + ring->largest_record < ring->size)
		return;
	uint64_t from = 0;
	for (size_t at = start; at < queue->length;) {
		const struct perf_event_header *record = (const struct perf_event_header *)(queue->data + at);
		if (at - start + ring->largest_record < ring->size)
			from = record_time(record);
		at += record->size;
	}
	rings->on_overflow(rings->context, ring, from);
}

void rings_drain(struct rings *rings)
{
	for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
		struct buf *queue = rings->is_delivering ? &ring->late : &ring->queue;
		if (ring->control)
			drain(rings, ring, queue);
		else if (ring->take && ring->fd >= 0)
			ring->take(ring, queue);
	}
}

static const struct perf_event_header *next_record(const struct ring *ring)
{
	return ring->read_at < ring->queue.length ? (const struct perf_event_header *)(ring->queue.data + ring->read_at)
	                                          : NULL;
}

/* The ring with the earliest record before `*until`, which becomes the time of the earliest in any other. */
static struct ring *earliest(const struct rings *rings, uint64_t *until)
{
	struct ring *best = NULL;
	uint64_t best_time = *until;
	for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
		uint64_t time = next_record(ring) ? record_time(next_record(ring)) : UINT64_MAX;
		*until = MIN(*until, MAX(time, best_time));
		if (time < best_time) {
			best = ring;
			best_time = time;
		}
	}
	return best;
}

static void compact(struct ring *ring)
{
	if (ring->read_at)
		memmove(ring->queue.data, ring->queue.data + ring->read_at, ring->queue.length - ring->read_at);
	ring->queue.length -= ring->read_at;
	ring->read_at = 0;
	buf_add(&ring->queue, ring->late.data, ring->late.length);
	buf_free(&ring->late);
}

struct error *rings_deliver(struct rings *rings, uint64_t horizon)
{
	struct error *error = NULL;
	struct ring *ring;
	rings->is_delivering = true;
	for (uint64_t until = horizon; !error && (ring = earliest(rings, &until)); until = horizon) {
		for (const struct perf_event_header *record;
		     !error && (record = next_record(ring)) && record_time(record) <= until;) {
			ring->read_at += record_size(record);
			error = rings->on_record(rings->context, ring, record);
		}
	}
	rings->is_delivering = false;
	for (size_t i = 0; i < rings->count; i++)
		compact(&rings->items[i]);
	return error;
}

void rings_unmap(struct rings *rings)
{
	for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
		if (ring->control)
			munmap(ring->control, ring->size + (size_t)getpagesize());
		ring->control = NULL;
		close_descriptor(&ring->fd);
	}
}

void rings_free(struct rings *rings)
{
	rings_unmap(rings);
	for (size_t i = 0; i < rings->count; i++) {
		buf_free(&rings->items[i].queue);
		buf_free(&rings->items[i].late);
	}
}
