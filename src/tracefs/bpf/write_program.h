/*
 * The program on a watchpoint's perf event. A sample cannot hold memory, so this reads the watched bytes, and sends
 * them through another event, whose sample has the thread's registers and stack as well.
 */
#pragma once

#include "tracefs/bpf/machine/assembly.h"

struct logged_write {
	uint32_t serial;
	int32_t failure; /* 0, or why `bytes` could not be read */
	uint64_t bytes;
};

/* Its only map is an array of BPF output events, by CPU. */
struct assembly write_program_compile(struct arena *arena, uint32_t serial, uint64_t address, unsigned size);
