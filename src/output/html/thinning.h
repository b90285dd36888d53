/*
 * Chooses the records that a timeline draws, when all of them would make the page too large. Every hundredth record
 * would give calls without their callees, and miss the rare and the slow. So it takes:
 *
 *	stretches	of a few hundred records in a row, evenly spread, in which one sees all that went on
 *	the longest	of each series, which is a probe's finished records or its unfinished ones. Of a series that
 *			has few that is all, and of hits it is the first ones
 *
 * It is told of every record twice: as it comes, and then in the order of the timeline.
 */
#pragma once

#include "base/map.h"

enum { TIMELINE_BYTES = 8 << 20 };

/* A zeroed one with an arena is empty. */
struct thinning {
	struct arena *arena;
	struct map series_by_key;
	VEC(struct series *) series;
	uint64_t records, bytes;
	/* From thinning_decide on: */
	uint64_t period, bytes_passed; /* the period is 0 if every record is drawn */
	size_t longest_kept;           /* of each series */
};

/* `bytes` is about what the record would add to the page. */
void thinning_count(struct thinning *thinning, uint64_t series, uint64_t duration_ns, size_t bytes);
void thinning_decide(struct thinning *thinning);
bool thinning_keeps(struct thinning *thinning, uint64_t series, uint64_t duration_ns, size_t bytes);
