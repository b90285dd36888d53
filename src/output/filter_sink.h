/* Passes some records on to another sink, with totals that are true of what it passed. */
#pragma once

#include "value/hit.h"

enum verdict { VERDICT_PASSES, VERDICT_FAILS, VERDICT_UNJUDGED };

/* Only `judge` is required. */
struct filter {
	/* Before the next sink hears of them. */
	struct error *(*add_sites)(struct filter *filter, const struct run_info *run,
	                           const struct site_info *const *sites, size_t count);
	enum verdict (*judge)(struct filter *filter, const struct hit *hit);
	/* After the next sink has ended, with the totals that it got. */
	struct error *(*end)(struct filter *filter, const struct run_info *run, const struct run_totals *totals);
};

/* It destroys `next` with itself. `filter` must outlive it. */
struct sink *filter_sink_new(struct filter *filter, struct sink *next);
/* For --unfinished without a table. */
struct sink *unfinished_sink_new(struct sink *next);
