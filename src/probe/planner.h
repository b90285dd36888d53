/*
 * From requests to a plan, in two steps. Between them the engine is chosen, since that depends on where the places
 * are, and everything else depends on the engine.
 */
#pragma once

#include "probe/sites/draft.h"

struct located_probe {
	struct probe probe;
	match_list matches;
	struct error *error; /* then nothing else is known */
};

/* What the earlier plans of a run have used up. A plan's numbers go on from there, and its infos start with these. */
struct earlier_plans {
	size_t probe_count;
	unsigned last_id;
	site_info_list infos;
	span_edge_list span_edges;
};

struct planner {
	struct arena arena; /* the plan lives as long as this */
	struct image_set *images;
	struct plan_options options;
	struct earlier_plans earlier;
	VEC(struct located_probe *) located;
	image_list loaded;
	size_t error_count;
	event_finder *find_events; /* NULL if no place may be an existing event */
	bool is_for_recording;     /* else within() is never judged */
	probe_list scopes;
	struct map scope_of_term; /* from a TERM_WITHIN to its scope's number */
};

struct planner planner_of(struct image_set *images);
void planner_free(struct planner *planner);
/* As place_find does, but it also finds existing events, which are the kernel's whatever `images` are. */
struct error *planner_find_place(struct planner *planner, const struct place *place, const image_list *images,
                                 struct image **image, match_list *matches);
/* Finds each request's place. Errors wait for planner_finish. `loaded` is as for target_open. */
void planner_locate(struct planner *planner, const request_list *requests, const image_list *loaded);
/* Returns the errors of all requests, in their order. */
struct error *planner_finish(struct planner *planner, const struct abilities *abilities, const struct plan **result);
/* Empty drafts, with the planner's options. */
struct drafts planner_drafts(struct planner *planner, const struct abilities *abilities);
