/*
 * From the processor's time-stamp counter to monotonic_ns. The two are read together now and then, and a tick between
 * two such *anchors* is interpolated. So times follow whatever the kernel does to its clock.
 */
#pragma once

#include "base/arena.h"

struct anchor {
	uint64_t ticks, ns;
};

/* A zeroed one has no anchors. */
struct tick_clock {
	struct anchor *anchors; /* those before `first` have been passed */
	size_t first, count, capacity;
	double ns_per_tick; /* from the first to the next; 0 until it is needed */
};

/* Whether the kernel holds the counter to be steady, and the same on every CPU. */
bool ticks_are_reliable(void);
/* Nothing that comes later in the program is done before this. */
uint64_t ticks_now(void);
struct anchor anchor_now(void);
/* It is never outside the two. */
uint64_t ns_between(struct anchor from, struct anchor to, uint64_t ticks);
struct anchor tick_clock_add_anchor(struct tick_clock *clock);
/* For ticks up to the last anchor's. An earlier one than the last asked for may get a later time than its own. */
uint64_t tick_clock_ns(struct tick_clock *clock, uint64_t ticks);
void tick_clock_free(struct tick_clock *clock);
