/* perf probe's command line. */
#pragma once

#include "cli/options/command_line.h"

struct perf_options {
	char action; /* the letter of -l, -L, -V, -F or -D; 0 for adding and deleting */
	string_list specs, deletions;
	string_list subjects; /* of -l, -L, -V and -F */
	const char *program, *module, *vmlinux, *source, *filter, *max_probes;
	uint64_t namespace_pid; /* of --target-ns, or 0 */
	bool with_externs, skips_inlined, takes_next_line, force, is_dry_run, is_quiet, is_verbose;
};

extern const struct option_row perf_probe_options[];

/* With --target-ns, `program` comes out as a path through that process's root. */
struct error *perf_options_read(struct arena *arena, const struct command_line *line, struct perf_options *options);
