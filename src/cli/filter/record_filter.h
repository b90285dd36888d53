/* --if: judges each record of a recording, for a filter sink. */
#pragma once

#include "cli/filter/condition.h"
#include "output/filter_sink.h"

struct record_filter {
	struct filter filter;
	const struct notes *notes;
	const struct term *term;
	struct names names;
	VEC(struct condition) conditions; /* by site; without an expr where it does not compile */
	struct error *misfit;             /* the first reason why it did not */
	string_list misfit_probes;
	struct map misfit_set;
	bool fits_some_site;
	uint64_t unjudged, unjudged_unfinished;
	struct buf closing_line; /* with the totals of what passed; empty until the end, and if those are not known */
};

/* For a zeroed filter, which must be freed even after an error. */
struct error *record_filter_init(struct record_filter *filter, const char *condition, const struct notes *notes);
void record_filter_free(struct record_filter *filter);
