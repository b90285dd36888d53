/* perf_event_open, through which a run reads its events. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* -1 with errno set. Never call it again after EINTR: that means that ftrace has the event, for good. */
int perf_open(struct perf_event_attr *attributes, int pid, int cpu);
/* Opens the event, disabled, on the calling thread. */
int perf_open_on_self(uint64_t event_id);
/* Explains a failure of perf_open. */
struct error *perf_open_error(int code, const char *what);
