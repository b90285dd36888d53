#include "record/jump/rings/ticks.h"

#include <x86intrin.h>

#include "base/file.h"

/* The kernel takes a counter that it has caught out off this list, even where it prefers another clock anyway. */
bool ticks_are_reliable(void)
{
	enum { LONGEST_LIST = 4096 };
	AUTO_BUF struct buf clocks = { 0 };
	error_free(
		file_read("/sys/devices/system/clocksource/clocksource0/available_clocksource", LONGEST_LIST, &clocks));
	return strstr(buf_string(&clocks), "tsc ") != NULL;
}

uint64_t ticks_now(void)
{
	_mm_lfence();
	uint64_t ticks = __rdtsc();
	_mm_lfence();
	return ticks;
}

/* An interrupt between the two readings would put them apart. */
struct anchor anchor_now(void)
{
	enum { TRIES = 4, CLOSE_TICKS = 1000 };
	struct anchor best = { 0 };
	uint64_t closest = UINT64_MAX;
	for (int i = 0; i < TRIES && closest > CLOSE_TICKS; i++) {
		uint64_t before = ticks_now(), ns = monotonic_ns(), took = ticks_now() - before;
		if (took < closest)
			best = (struct anchor){ before + took / 2, ns };
		closest = MIN(closest, took);
	}
	return best;
}

uint64_t ns_between(struct anchor from, struct anchor to, uint64_t ticks)
{
	if (ticks <= from.ticks || ticks >= to.ticks)
		return ticks <= from.ticks ? from.ns : to.ns;
	return from.ns +
	       (uint64_t)((double)(ticks - from.ticks) * (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks));
}

static void make_room(struct tick_clock *clock)
{
	clock->count -= clock->first;
	if (clock->first)
		memmove(clock->anchors, clock->anchors + clock->first, clock->count * sizeof(*clock->anchors));
	clock->first = 0;
	clock->capacity = 2 * clock->count + 64;
	clock->anchors = xresize(clock->anchors, clock->capacity * sizeof(*clock->anchors));
}

struct anchor tick_clock_add_anchor(struct tick_clock *clock)
{
	struct anchor anchor = anchor_now();
	if (clock->count && anchor.ticks <= clock->anchors[clock->count - 1].ticks)
		clock->first = clock->count = 0; /* the counter has started again, as after a suspend */
	if (clock->count == clock->capacity)
		make_room(clock);
	return clock->anchors[clock->count++] = anchor;
}

uint64_t tick_clock_ns(struct tick_clock *clock, uint64_t ticks)
{
	for (; clock->first + 1 < clock->count && clock->anchors[clock->first + 1].ticks <= ticks; clock->first++)
		clock->ns_per_tick = 0;
	const struct anchor *from = &clock->anchors[clock->first], *to = from + 1;
	if (ticks <= from->ticks || clock->first + 1 == clock->count)
		return from->ns;
	if (clock->ns_per_tick == 0)
		clock->ns_per_tick = (double)(to->ns - from->ns) / (double)(to->ticks - from->ticks);
	return from->ns + (uint64_t)(int64_t)((double)(int64_t)(ticks - from->ticks) * clock->ns_per_tick);
}

void tick_clock_free(struct tick_clock *clock)
{
	free(clock->anchors);
}
