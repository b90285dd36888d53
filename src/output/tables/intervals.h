/* --interval: writes a report each time that the run passes the end of an interval, and empties it. */
#pragma once

#include "output/encoding/timestamp.h"
#include "output/tables/report.h"
#include "output/tables/screen.h"

struct intervals {
	struct report *report;
	struct stream *stream;
	const struct run_info *run;
	struct interval current;
	struct timestamps timestamps;
	struct screen screen; /* open while the reports replace each other */
	bool has_written;
};

struct intervals intervals_of(struct report *report, struct stream *stream, const struct run_info *run);
/* For a live run: from now on each report replaces the last, if the output is text on a terminal. */
void intervals_go_live(struct intervals *intervals);
/* Writes those that end at or before this time. */
struct error *intervals_pass(struct intervals *intervals, uint64_t ns);
/* Writes the one in which the run has ended. */
struct error *intervals_finish(struct intervals *intervals);
