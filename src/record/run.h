/* One run of `record`, from starting or attaching to the last count. */
#pragma once

#include "record/engine/engine_type.h"
#include "record/late/late.h"

struct run {
	const struct run_options *options;
	const struct plan *plan;
	const struct engine_type *type;
	struct late *late; /* or NULL */
	string_list specs;
	/* Called before the probes are armed. The run destroys the sink. */
	struct error *(*open_sink)(struct run *run, struct sink **sink);
	/* With -p or -a: from now on no hit is missed. The text says what is probed, and where. */
	void (*on_ready)(const char *text);

	/* Results. */
	struct run_info info; /* its sites are there by the time of open_sink */
	struct run_totals totals;
	bool has_ended; /* so the totals are whole */
	int exec_error;
	int signal; /* that stopped it, or 0 */

	struct engine *engine;
	struct command command;
	struct error *removal_error;
	number_list attached;     /* with -p, as the recording began */
	uint64_t last_seen_alive; /* when any recorded process was */
	unsigned signals_handled;
	uint64_t blocked_at; /* when a write first waited after a signal */
	bool gave_up_on_output;
};

struct error *run_record(struct run *run);
/* For a sink whose write was interrupted: removes the probes if that was asked for, and says whether to give up. */
bool run_is_interrupted(void *run, uint64_t stalled_ns);
