/* Tables and pictures are written at the end. Until then, a terminal shows how the run is going. */
#pragma once

#include "value/hit.h"

struct running_count {
	struct run_totals so_far;
	uint64_t shown_at; /* by monotonic_ns; 0 when none shows */
};

static inline void running_count_add(struct running_count *count, const struct hit *hit)
{
	count->so_far.samples += hit->site->kind == HIT_SAMPLE;
	count->so_far.hits += hit->site->kind != HIT_SAMPLE && !hit->why_unfinished;
}

/* Does nothing if it has just been shown. */
void running_count_show(struct running_count *count, const struct notes *notes);
void running_count_hide(struct running_count *count, const struct notes *notes);
