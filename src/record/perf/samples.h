/* From a sample record, which is a hit or a tick of the sampler, to the session. */
#pragma once

#include "record/perf/events.h"

struct sample_start {
	struct perf_event_header header;
	uint64_t id;
	int32_t pid, tid;
	uint64_t time;
};

#define BEYOND_COPIED_STACK TRUNCATED("it goes on beyond what was copied; raise --stack-size")

struct copied_stack {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

/* All of the bytes, or none. Returns how many. */
size_t copied_stack_read(const struct copied_stack *stack, uint64_t address, void *bytes, size_t size);

struct sample {
	struct machine machine; /* the thread's registers and stack, as far as they were copied */
	const uint64_t *chain, *registers;
	size_t chain_length;
	const uint8_t *raw;
	size_t raw_size;
	struct copied_stack stack;
};

/* The registers in a sample, as a mask of perf's. */
uint64_t sampled_registers(void);
struct error *samples_handle(struct perf_events *perf, const struct ring *ring, const struct sample_start *start);
/* The probe may have fired in other contents of the site's file, where its address means something else. */
bool samples_discard_if_doubted(struct session *session, const struct site *site, uint64_t time);
