/* The queue of what waitpid has returned. */
#pragma once

#include "record/inferior/tracer.h"

/* Adds whatever has happened to the queue, after waiting POLL_INTERVAL_MS at most for the first. */
void tracer_collect(struct tracer *tracer);
/* Whether tracer_advance would have something to handle at once. */
bool tracer_has_event(struct tracer *tracer);
/* Handles the results that are queued; if there are none, it collects some first. */
struct error *tracer_advance(struct tracer *tracer);
