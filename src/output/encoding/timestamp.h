/* The time at the start of a line of text, as --time asks for it. */
#pragma once

#include "base/buf.h"
#include "output/encoding/options.h"
#include "value/hit.h"

struct timestamps {
	enum time_style style;
	uint64_t realtime_ns; /* when the run began */
	uint64_t last_us;
	int64_t second; /* of the wall clock, as `clock` has it */
	char clock[sizeof("23:59:59")];
};

/* Fails if the style is TIME_WALL and the run does not say when it began. */
struct error *timestamps_start(struct timestamps *timestamps, enum time_style style, const struct run_info *run);
/* As 12.000264, or as 14:03:59.000264 in the local time zone. `ns` counts from the start of the run. */
void format_timestamp(struct buf *out, struct timestamps *timestamps, uint64_t ns);
