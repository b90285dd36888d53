/*
 * within(FUNC) needs to know of FUNC's calls. So the planner adds a hidden probe for each such function, a *scope*,
 * whose sites open and end calls as those of FUNC() do, and report nothing.
 */
#pragma once

#include "probe/planner.h"

/* Adds the scopes of a probe that has been found in `images`. A function that those lack is looked for in `loaded`. */
struct error *planner_add_scopes(struct planner *planner, const struct probe *probe, const image_list *images,
                                 const image_list *loaded);
