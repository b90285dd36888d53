/*
 * The maps through which a set of BPF programs reaches the recorder. Uprobes and kprobes have a channel each, since a
 * kprobe can fire within a uprobe's program, while that holds a ring's lock.
 */
#pragma once

#include "tracefs/bpf/loader.h"
#include "tracefs/bpf/ring.h"

/* A zeroed one is closed. */
struct channel {
	bool is_open;
	struct program_options options;
	int maps[MOST_MAPS];
	struct shared_array control, slots;
	struct hit_ring rings[MOST_RINGS];
};

/* It sets the counts of slots and rings in its copy of `options`, whose ring_size is for one CPU. On an error too, it
 * is to be closed. */
struct error *channel_open(struct channel *channel, const struct program_options *options, size_t cpu_count);
/* `family` is the descriptor of MAP_FAMILY, or -1. */
struct error *channel_load(struct channel *channel, const struct event_code *event, enum program_kind kind, int family,
                           int *program);
/* So far. */
struct dropped_hits channel_dropped(const struct channel *channel);
void channel_close(struct channel *channel);

static inline struct control_block *channel_control(const struct channel *channel)
{
	return channel->control.memory;
}
