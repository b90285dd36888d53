/*
 * The BPF program of one tracefs event. The event has no fields, and its perf events record nothing: they only say
 * which processes get the breakpoints. At a hit the program
 *
 *     1. leaves, unless the run is recording this task;
 *     2. looks up which of the event's places has fired;
 *     3. claims a slot;
 *     4. runs that place's body. Places whose code is the same, as a glob's mostly is, share one;
 *     5. if any site has something to say, runs the calls that they queued, adds the stack,
 *        and copies the record to its CPU's ring.
 */
#pragma once

#include "tracefs/bpf/body/body.h"
#include "tracefs/bpf/stacks.h"
#include "tracefs/bpf/task_ids.h"

struct event_place {
	struct place_key key;
	struct place_entry entry;
};

/* The most that any body needs. */
struct slot_needs {
	size_t work_size, largest_record, overrun;
	bool walks;
};

struct event_code {
	bool in_kernel, after_return, is_tracepoint;
	uint64_t kernel_bias;           /* for a tracepoint, whose hit has no address */
	VEC(struct event_place) places; /* a kernel's address may have two */
	VEC(struct assembly) bodies;
	size_t place_count, weight;
	bool has_several_files, takes_stack, walks;
};

/* What the programs that share a set of maps have in common. */
struct program_options {
	struct body_options body;
	struct task_filter filter;
	struct stack_options stack;
	struct slot_needs needs;
	unsigned slot_count, ring_count; /* powers of two */
	size_t ring_size;
};

void slot_needs_include(struct slot_needs *needs, const struct log_layout *layout);
size_t program_slot_size(const struct program_options *options);
size_t program_largest_record(const struct program_options *options);

struct assembly event_program_compile(struct arena *arena, const struct event_code *event,
                                      const struct program_options *options);
