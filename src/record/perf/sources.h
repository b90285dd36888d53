/* The perf events that a run needs, and what each is to record. */
#pragma once

#include "record/perf/events.h"

/* Learns what this kernel can do, and adds the source of side-band records. It comes first. */
void sources_begin(struct perf_events *perf);
/* The pointer holds until the next source is added. */
struct source *sources_add(struct perf_events *perf, enum source_kind kind, const char *name, uint32_t type,
                           uint64_t config);
struct source *sources_add_existing(struct perf_events *perf, enum source_kind kind, const struct traced_event *event,
                                    bool takes_stacks);
void source_take_stacks(const struct perf_events *perf, struct source *source, bool in_kernel);
/* Whether its hits in this very process are wanted, as they may end spans. */
bool source_takes_own_hits(const struct perf_events *perf, const struct source *source);
/* Those of -e and --sample. */
struct error *sources_add_requested(struct perf_events *perf);
