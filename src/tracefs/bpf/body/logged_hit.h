/* The reader that runs a capture program on what BPF logged. */
#pragma once

#include "tracefs/bpf/body/log_layout.h"
#include "tracefs/bpf/machine/shared.h"
#include "tracefs/bpf/walker/snapshot.h"

struct logged_hit {
	struct reader reader; /* is logged_hit_reader */
	const struct hit_record *record;
	const struct site_log *log;
	struct snapshot *snapshot; /* a zeroed one for each site; it is filled in from the run's scratch memory */
};

extern const struct reader logged_hit_reader;

static inline enum site_outcome logged_outcome(const struct hit_record *record, const struct site_log *log)
{
	return ((const uint8_t *)record)[log->outcome_at];
}
