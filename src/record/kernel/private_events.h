/* The run's own tracefs events, as sources of perf samples. */
#pragma once

#include "record/kernel/kernel_engine.h"

/* Adds a source for each. */
struct error *private_events_add(struct kernel_part *part);
/* For perf_events.on_private_sample. */
struct error *private_events_fire(struct perf_events *perf, const struct source *source, const struct sample *sample,
                                  struct firing firing, struct stack_source *stack);
