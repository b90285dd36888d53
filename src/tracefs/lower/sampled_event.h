/*
 * An existing event that is read through perf's samples, with no BPF program. A sample has the event's record and no
 * other memory, so a site can have its fields, but not what they point to.
 */
#pragma once

#include "probe/plan/plan.h"
#include "value/capture/gaps.h"
#include "value/capture/interpreter.h"

step_gaps sampled_event_unreadable(struct arena *arena, const struct site *site);

/* The record, for the interpreter. */
struct sampled_event {
	struct reader reader;
	struct interpreter interpreter;
	struct machine machine;
	const uint8_t *record;
	size_t size;
	step_gaps unreadable; /* of the site that is run */
};

void sampled_event_init(struct sampled_event *event, const uint8_t *record, size_t size);
