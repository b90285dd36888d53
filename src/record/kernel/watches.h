/*
 * Watchpoints as perf's breakpoint events. One is opened for each thread that exists when the variable's address is
 * known, and later threads and children inherit it. Its serial number leads from a sample back to the watchpoint:
 *
 *     with BPF    breakpoint event -> write_program.h -> the CPU's output event -> a sample with serial and bytes
 *     without     a breakpoint event for each CPU -> a sample, whose descriptor has the serial
 */
#pragma once

#include "record/perf/samples.h"

struct kernel_watches {
	struct perf_events *perf;
	VEC(int) maps;                  /* to be closed: `outputs`, and those of plans that could not be set */
	size_t source;                  /* its index; 0 until the run has a watchpoint */
	int outputs;                    /* the map of output events; -1 without BPF */
	VEC(struct watch_event) events; /* by serial, from 1 */
	number_list open_serials;
	size_t known_at_attaching; /* how many of the watchpoints */
	struct map places;         /* by the id of a process that is being attached to */
};

/* Why this engine cannot watch variables on this processor, or NULL. */
struct error *kernel_watches_check(void);
/* For those that the run has gained, before the new sources are opened. It marks what cannot be read. */
void kernel_watches_add(struct kernel_watches *watches, struct coverage *coverage);
/* After they have been. */
struct error *kernel_watches_open_outputs(struct kernel_watches *watches);
/* While a running process is attached to, and then as the recording of it begins. */
void kernel_watches_attach_thread(struct kernel_watches *watches, int32_t tid);
void kernel_watches_begin(struct kernel_watches *watches, int32_t pid);
/* Whether the process has other watchpoints than these mappings call for, as far as the session has got. */
bool kernel_watches_differ(const struct kernel_watches *watches, int32_t pid, const maps_lines *lines);
/* Once the session has had all the process's earlier records. Returns whether it set any. */
bool kernel_watches_follow(struct kernel_watches *watches, int32_t pid, const maps_lines *lines);
struct error *kernel_watches_fire(struct kernel_watches *watches, const struct descriptor *descriptor,
                                  const struct sample *sample, const struct firing *firing);
/* It may be called again. */
void kernel_watches_close(struct kernel_watches *watches);
