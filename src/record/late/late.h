/*
 * A run that looks names up in each program and library as it is loaded. A plan never changes, so each time that a
 * name turns up the run gains another:
 *
 *     a process is held -> search.c: what do its files have? -> late_plan.c -> the engine's extend -> it runs on
 *
 * The ptrace engine holds a process by itself; for the kernel engine, holder.h does. A process that is not held is
 * searched when the records of its mappings come, and a note then says that first hits may be missing.
 *
 * A run that watches variables is late too, even if it seeks no name: their addresses are known only once they are
 * loaded.
 *
 * What the command line shows to be the user's program is searched before the start. Its names go into the first
 * plan, where a mistake in a spec fails the run at once.
 */
#pragma once

#include "record/engine/engine_type.h"

struct late;

/*
 * NULL if the run is not to be late. Else it takes the specs that are to be sought out of `requests`, but for those
 * that belong in the first plan, and makes `loaded` the files that those are in.
 */
struct late *late_new(const struct run_options *options, struct planner *first, request_list *requests,
                      image_list *loaded);
/* Once the engine is chosen, and the first plan made. */
void late_take_first_plan(struct late *late, const struct engine_type *type, const struct abilities *abilities,
                          const struct plan *plan);
/* For a dry run: adds the lines of what can be found without running anything. */
struct error *late_describe(struct late *late, struct arena *arena, string_list *lines);

/* Between the engine's prepare and its arm. */
struct error *late_start(struct late *late, struct engine *engine);
/* Whether each spec is in the first plan, so that its ARGs are known. */
bool late_has_found_all(const struct late *late);
/* The sink has started, with the engine's sites. */
void late_begin_output(struct late *late);
/* After each of the engine's polls. */
struct error *late_poll(struct late *late);
/* Lets every process go, once the probes are out. It may be called again. */
struct error *late_stop(struct late *late);
/* After the engine's finish. */
struct error *late_finish(struct late *late);
/* An error for each name that was never probed. */
struct error *late_check_found(struct late *late);

/* Adds the probes of the plans that the run has gained, but for those that are still in reserve. */
void late_add_probes(const struct late *late, struct arena *arena, probe_list *probes);
/* Of the specs that are not probed yet. */
string_list late_unfound_names(const struct late *late, struct arena *arena);
/* After the sink, which has pointers into the plans. NULL is fine. */
void late_free(struct late *late);
