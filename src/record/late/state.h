/* What the files of this folder share. */
#pragma once

#include "record/late/holder.h"
#include "record/late/late_plan.h"

/* What a probe is there for. */
struct purpose {
	const struct find *find; /* NULL if it was not sought */
	struct late_plan *plan;  /* NULL for the first */
};

/* A process that had mapped code, and was not waiting. */
struct sighting {
	int32_t pid;
	maps_lines lines;
	uint64_t due_at;
	struct arena arena;
};

struct late {
	struct arena arena;
	struct search search;
	struct planning planning;
	const struct notes *notes;
	VEC(struct loaded_process) foreseen; /* to be searched before the start */
	find_list first_finds;
	const struct plan *first_plan;
	bool has_found_all; /* for that plan */
	VEC(struct late_plan *) plans;
	struct map purposes; /* by probe */

	struct engine *engine; /* NULL in a dry run */
	struct load_watcher watcher;
	bool needs_holding;
	struct holder holder;
	const char *why_not_held; /* with the cure; NULL while every process is */
	VEC(struct sighting) sightings;
	struct map sighted_files;
	number_list unwatched; /* processes that have mapped code without waiting, and so may lack a watchpoint */

	bool has_output;
	struct error *error; /* of the sink */
};
