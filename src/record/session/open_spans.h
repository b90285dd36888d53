/* The spans that have begun and not ended. */
#pragma once

#include "base/map.h"
#include "probe/plan/spans.h"
#include "record/session/strands.h"

struct open_span {
	struct beginning beginning;
	const struct span_edge *edge;
	struct open_span *older, *newer;
	UT_hash_handle hh; /* one without keys is found through its thread's strand instead */
	char key[];
};

struct open_spans {
	struct open_span *table, *oldest;
	struct map sites; /* by the two edges of a struct span_site */
	size_t bytes;
	uint64_t unfinished;
	uint64_t early_edges;           /* at a tail call, in place of the return */
	uint64_t forgotten;             /* for want of room */
	uint64_t unbegun, null_ends;    /* ends without a beginning; those of them whose key was a null pointer */
	uint64_t unkeyed, null_results; /* hits whose key was unavailable; calls that returned a null pointer for it */
};

void open_spans_add_sites(struct open_spans *spans, struct arena *arena, const span_site_list *sites);
/* That of a span's record. `end` is NULL for an unfinished one. */
const struct site_info *open_spans_site(const struct open_spans *spans, const struct span_edge *begin,
                                        const struct span_edge *end);
struct open_span *open_spans_find(const struct open_spans *spans, const void *key, size_t key_size);
/* Takes over the memory of `beginning`. The key must be new, or empty. Past a bound, the oldest are forgotten. */
void open_spans_put(struct open_spans *spans, const struct span_edge *edge, struct beginning beginning,
                    struct strand *strand, const void *key, size_t key_size);
void open_spans_drop(struct open_spans *spans, struct open_span *span);
/* Returns how many there were. */
uint64_t open_spans_drop_all(struct open_spans *spans);
