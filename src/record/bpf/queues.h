/* The BPF programs' rings among perf's, so that hits and side-band records come out in one order. */
#pragma once

#include "record/bpf/programs.h"

/* Before the perf events are opened. */
struct error *queues_add(struct bpf_programs *programs);
/* Those that write to the ring. */
struct bpf_programs *queue_programs(const struct ring *ring);
/* After the rings have been drained: tells the session of losses, and returns the time up to which no hit is held up.
 */
uint64_t queues_settle(struct bpf_programs *programs);
