/*
 * Names for generated code. A JIT compiler lists its functions in /tmp/perf-PID.map, for perf, a line at a time:
 *
 *	7f31c0004280 1c4 JS:*parse /srv/app.js:12	the start and the size in hex, and the name
 *
 * When it uses memory again, it only adds a line. So a line takes the place of every earlier one that it overlaps.
 * Lines have no times, and a record may be named long after it was made. If the file was written after the record, a
 * line that replaced another may be too new for it, and the address gets no name.
 */
#pragma once

#include <uthash.h>

#include "base/error.h"
#include "base/map.h"

/* Those of all processes. A zeroed one is empty. */
struct perf_maps {
	struct perf_map *by_pid;
	size_t bytes;
	struct arena arena;
	struct map kept_names; /* those that have been given out, which outlive their lines */
	unsigned complaints;
};

struct generated_symbol {
	const char *name; /* NULL if it is not known; it lives as long as the maps */
	uint64_t start;
};

/* `at` is when the code ran, by monotonic_ns; 0 for a thread that stands still there. */
struct generated_symbol perf_map_find(struct perf_maps *maps, int32_t pid, uint64_t address, uint64_t at,
                                      const struct notes *notes);
/* Whether the process has been found to have a map. */
bool perf_map_is_in_use(const struct perf_maps *maps, int32_t pid);
/* For a process that ends, or runs another program. */
void perf_map_forget(struct perf_maps *maps, int32_t pid);
void perf_maps_free(struct perf_maps *maps);
