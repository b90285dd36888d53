#include "record/bpf/queues.h"

#include <errno.h>
#include <sys/epoll.h>

struct bpf_queue {
	struct bpf_programs *programs;
	struct open_channel *channel;
	unsigned index;
};

static void take(struct ring *ring, struct buf *queue)
{
	const struct bpf_queue *own = ring->owner;
	struct epoll_event wake_up;
	epoll_wait(ring->fd, &wake_up, 1, 0);
	uint64_t now = session_clock(own->programs->perf->engine->session);
	if (own->channel->channel.is_open && hit_ring_take(&own->channel->channel.rings[own->index], queue))
		own->channel->complete_until[own->index] = now;
}

/* A ring polls as readable whenever it has a record. Its edges are the wake-ups that the programs ask for. */
static struct error *add_ring(struct bpf_programs *programs, struct open_channel *channel, unsigned index)
{
	struct perf_events *perf = programs->perf;
	struct bpf_queue own = { programs, channel, index };
	struct ring ring = { .kind = RING_HITS,
		             .fd = epoll_create1(EPOLL_CLOEXEC),
		             .take = take,
		             .owner = arena_copy(&perf->arena, &own, sizeof(own)) };
	PUSH(&perf->arena, &perf->other_rings, ring);
	if (ring.fd < 0 || epoll_ctl(ring.fd, EPOLL_CTL_ADD, channel->channel.maps[MAP_FIRST_RING + index],
	                             &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) != 0)
		return error_errno(errno, "cannot wait for a ring buffer");
	return NULL;
}

struct error *queues_add(struct bpf_programs *programs)
{
	FOR_EACH_CHANNEL(each, programs)
		for (unsigned i = 0; each->channel.is_open && i < each->channel.options.ring_count; i++)
			TRY(add_ring(programs, each, i));
	return NULL;
}

struct bpf_programs *queue_programs(const struct ring *ring)
{
	return ((const struct bpf_queue *)ring->owner)->programs;
}

/* A program sets the time before it counts. So a count without a time is of a loss that began before the last look. */
static void count_losses(struct perf_events *perf, struct open_channel *channel)
{
	struct session *session = perf->engine->session;
	struct control_block *control = channel_control(&channel->channel);
	uint64_t lost = __atomic_load_n(&control->lost, __ATOMIC_SEQ_CST) - channel->lost;
	uint64_t from = __atomic_exchange_n(&control->first_lost_at, 0, __ATOMIC_SEQ_CST);
	if (!lost && !from)
		return;
	uint64_t now = session_clock(session);
	session_distrust(session, (struct loss_window){ from ? from - 1 : channel->lost_until, now, lost });
	channel->lost += lost;
	channel->lost_until = now;
}

uint64_t queues_settle(struct bpf_programs *programs)
{
	uint64_t complete_until = UINT64_MAX;
	FOR_EACH_CHANNEL(each, programs) {
		if (!each->channel.is_open)
			continue;
		count_losses(programs->perf, each);
		for (unsigned i = 0; i < each->channel.options.ring_count; i++)
			complete_until = MIN(complete_until, each->complete_until[i]);
	}
	return complete_until;
}
