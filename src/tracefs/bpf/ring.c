#include "tracefs/bpf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracefs/bpf/loader.h"

struct error *hit_ring_open(struct hit_ring *ring, size_t size, int *descriptor)
{
	size_t page = (size_t)getpagesize();
	TRY(loader_make_map((struct map_shape){ .type = BPF_MAP_TYPE_RINGBUF, .count = size }, descriptor));
	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
	void *produced = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, *descriptor, (off_t)page);
	*ring = (struct hit_ring){ consumed == MAP_FAILED ? NULL : consumed, produced == MAP_FAILED ? NULL : produced,
		                   size };
	if (!ring->consumed || !ring->produced)
		return error_hint(error_errno(errno, "cannot map a ring buffer of %zu KiB", size / 1024),
		                  "lower --buffer-size");
	return NULL;
}

bool hit_ring_take(const struct hit_ring *ring, struct buf *queue)
{
	const uint8_t *data = (const uint8_t *)ring->produced + getpagesize();
	uint64_t at = *ring->consumed, end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
	while (at < end) {
		const uint8_t *header = data + (at & (ring->size - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
		if (size & BPF_RINGBUF_BUSY_BIT)
			break;
		size = (size + 7) & ~7U;
		buf_add(queue, header + BPF_RINGBUF_HDR_SZ, size);
		at += BPF_RINGBUF_HDR_SZ + size;
	}
	__atomic_store_n(ring->consumed, at, __ATOMIC_RELEASE);
	return at == end;
}

void hit_ring_close(struct hit_ring *ring)
{
	size_t page = (size_t)getpagesize();
	if (ring->consumed)
		munmap(ring->consumed, page);
	if (ring->produced)
		munmap((void *)ring->produced, page + 2 * ring->size);
	*ring = (struct hit_ring){ 0 };
}
