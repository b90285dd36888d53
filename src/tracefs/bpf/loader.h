/* Giving maps and programs to the kernel, and telling a kernel that lacks BPF from a program that is wrong. */
#pragma once

#include "base/error.h"
#include "tracefs/bpf/event_program.h"

enum program_kind {
	PROGRAM_UPROBE,
	PROGRAM_KPROBE,
	PROGRAM_TRACEPOINT,
	PROGRAM_RAW_TRACEPOINT,
	PROGRAM_PERF_EVENT,
	PROGRAM_ON_DEMAND, /* like a uprobe's, but run by bpf_prog_test_run_opts, on registers that are given there */
};

/* Why this kernel, or this user, cannot run such programs; or NULL. */
struct error *loader_check(enum program_kind kind);
/* Loads nothing where it can, since any load makes the removal of a uprobe just afterwards wait 35 ms longer. */
bool loader_is_likely_to_work(void);

/* `maps` has a descriptor for each enum shared_map that the program uses. If the program is at fault, the error's cause
 * is CAUSE_OWN_BUG. */
struct error *loader_load(struct assembly *program, enum program_kind kind, const int *maps, int *descriptor);

struct map_shape {
	enum bpf_map_type type;
	size_t key_size, value_size, count;
};

struct error *loader_make_map(struct map_shape shape, int *descriptor);

/* An array that the recorder maps too. */
struct shared_array {
	void *memory; /* or NULL */
	size_t size;
};

struct error *loader_make_array(size_t value_size, size_t count, int *descriptor, struct shared_array *array);
void shared_array_free(struct shared_array *array);

/* The event's MAP_PLACES. */
struct error *loader_make_places(const struct event_code *event, int *descriptor);
