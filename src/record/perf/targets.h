/* Opening the sources on each CPU, for the command, running processes, or the whole system. */
#pragma once

#include "record/perf/events.h"

/* For one CPU. */
size_t targets_ring_size(const struct perf_events *perf, enum ring_kind kind, size_t largest_record);
struct error *targets_open(struct perf_events *perf);
/* The sources of a further plan. `family` has the processes that are recorded by now. */
struct error *targets_open_more(struct perf_events *perf, const struct plan *plan, const number_list *family);
/* Opens each new source on each CPU, for one thread or with -1 for all. */
struct error *targets_open_thread(struct perf_events *perf, int tid);
/* One of SOURCE_WRITES, likewise. It is connected at once. */
struct error *targets_open_writes(struct perf_events *perf, struct source *source, int tid, uint32_t serial);
struct error *targets_connect(struct perf_events *perf, bool side_band);
/* Those of the new sources. */
void targets_close(struct perf_events *perf);
