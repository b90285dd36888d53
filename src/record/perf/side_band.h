/* The side-band records: what processes map, what threads are called, and when they begin and end. */
#pragma once

#include "record/perf/events.h"

void side_band_mapping(const struct engine *engine, const struct perf_event_header *header);
void side_band_name(struct processes *processes, const struct perf_event_header *header);
void side_band_task(struct session *session, const struct perf_event_header *header);
