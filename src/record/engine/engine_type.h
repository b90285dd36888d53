/* One row of the table of engines: all that is known of an engine before a run has one. */
#pragma once

#include "probe/planner.h"
#include "record/engine/engine.h"
#include "record/engine/findings.h"

struct engine_type {
	const struct abilities *abilities;
	bool has_perf_events;     /* which -a, existing events and --sample need */
	bool probes_outlast_halt; /* so they can be checked after it */
	bool holds_at_load;       /* it calls the watcher's on_hold; else only on_mapping */
	bool is_only_on_request;  /* auto never takes it, and `vars` leaves it to the engine that it builds on */
	const char *fatal_trap_cure;

	/* Those that it has in this run, on this machine. It is NULL if they are always the same. */
	const struct abilities *(*abilities_now)(const struct run_options *options, bool is_dry_run);
	/* Why it cannot work on this machine, or NULL. The planner has found the places. */
	struct error *(*check)(const struct run_options *options, const struct planner *planner);
	/* Why it would miss hits or do harm at those places, as far as that can be foreseen. It may be NULL. */
	struct error *(*foresee_harm)(const struct run_options *options, const struct planner *planner);
	/* Adds doctor's findings, and returns whether it can record programs. */
	bool (*examine)(struct checkup *checkup);
	/* For --dry-run: marks what it could not read, and adds a line for each probe that it would set. */
	struct error *(*describe)(struct arena *arena, const struct run_options *options, struct coverage *coverage,
	                          string_list *lines);
	struct error *(*create)(const struct plan *plan, struct engine **engine);
};
