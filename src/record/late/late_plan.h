/* A plan that a run gains: of some finds in one process, with images and notes of its own. */
#pragma once

#include "base/notebook.h"
#include "record/engine/engine_type.h"
#include "record/late/search.h"

struct late_plan {
	/*
	 * It has the process's files and no others, since the planner takes all of a set to be in one process, as when
	 * it looks for the program's copy of a library's variable.
	 */
	struct image_set images;
	struct planner planner;
	const struct plan *plan;
	struct coverage coverage;
	find_list finds;
	bool is_in_reserve; /* its one find is, and nothing has been said of it yet */

	/* Notes wait here, as a plan may fail or be in reserve. */
	struct notes notes;
	struct notebook notebook;
	string_list unsaid;
	size_t notes_recorded;
};

/* What all of a run's plans have in common. */
struct planning {
	const struct search *search;
	const struct run_options *options;
	const struct planner *first;
	const struct engine_type *type;
	const struct abilities *abilities;
	bool is_dry_run;
	struct earlier_plans earlier;
};

/* The spec, with its place in that very file, of those that the planner is told are loaded. */
struct request find_request(const struct find *find);
/* The one that the probe was made for, or NULL. */
const struct find *find_of_probe(const find_list *finds, const struct probe *probe);
/* On an error too, the plan is to be freed. */
struct error *late_plan_make(const struct planning *planning, const struct loaded_process *process,
                             const find_list *finds, struct late_plan **plan);
/* Says those that have waited. `session` is NULL in a dry run. */
void late_plan_say_notes(struct late_plan *plan, const struct notes *notes, struct session *session);
void late_plan_free(struct late_plan *plan);
