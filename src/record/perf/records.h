/* From the kernel's records to the session. */
#pragma once

#include "record/perf/events.h"

/* The rings' callbacks; the context is a struct perf_events. */
struct error *records_handle(void *context, const struct ring *ring, const struct perf_event_header *record);
void records_on_overflow(void *context, struct ring *ring, uint64_t from);
/* How many more records the ring has lost, on a kernel that can say. */
uint64_t records_count_losses(struct perf_events *perf, struct ring *ring);
/* Its records that are on their way, and its losses, still count. */
void descriptor_close(const struct perf_events *perf, struct descriptor *descriptor);
