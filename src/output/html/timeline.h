/* Writes the records of a page's timeline, and counts those that it leaves out in the gaps where they would be. */
#pragma once

#include "output/encoding/stream.h"
#include "output/html/thinning.h"
#include "output/pictures/call_order.h"

enum { TIMELINE_ROWS = 64, ACTIVITY_BARS = 400 };

/* What the timeline shows of a record, beside its times. Names and nodes are numbers of the flame tree's. */
struct timeline_entry {
	uint32_t name, comm;
	uint32_t stack; /* a node, or 0 */
	uint32_t kind;  /* enum hit_kind */
	uint32_t texts_size;
	char texts[]; /* as JSON: the values, a comma, and why it is unfinished or null */
};

/* A zeroed one with a stream and a thinning's arena is empty. */
struct timeline {
	struct stream *stream;
	struct thinning thinning;
	uint64_t first_ns, last_ns;
	uint64_t activity[ACTIVITY_BARS]; /* how many records begin in each part of that time */
	struct buf json, texts;           /* scratch */
	/* By depth, the lines of the open calls that were left out, which are wanted after all if a record in them is.
	 */
	struct buf waiting[TIMELINE_ROWS];
	struct {
		uint64_t start, end, count;
	} gap;
	uint64_t threads, records_of_thread, drawn, bytes, too_deep;
	bool is_cut; /* even what the thinning kept was too much */
};

/* Appends the entry, with the texts of the hit. */
void timeline_make_entry(struct timeline *timeline, struct timeline_entry *entry, const struct hit *hit,
                         struct buf *out);
/* When all entries have been made. The records then come in call order. */
void timeline_begin(struct timeline *timeline, uint64_t first_ns, uint64_t last_ns);
struct error *timeline_add(struct timeline *timeline, const struct ordered_record *record, struct position position,
                           const struct timeline_entry *entry);
struct error *timeline_end(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
