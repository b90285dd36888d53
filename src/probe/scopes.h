/*
 * within(FUNC) needs to know of FUNC's calls. So the planner adds a hidden probe for each such function, a *scope*,
 * whose sites open and end calls as those of FUNC() do, and report nothing.
 */
#pragma once

#include "probe/planner.h"

/* Adds a probe's scopes. Each is looked for in the program, the probe's `images`, and then the rest of `loaded`;
 * unless the planner's scope_of_term has it already. */
struct error *planner_add_scopes(struct planner *planner, const struct probe *probe, const image_list *images,
                                 const image_list *loaded);
/* Adds just one scope of the request, in a file that may be loaded before the request's own. */
struct error *planner_add_scope_in(struct planner *planner, const struct request *request, const struct term *within,
                                   struct image *image);
