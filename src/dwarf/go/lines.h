/* Where control enters a line or an inlined copy of Go code. */
#pragma once

#include "dwarf/points/flow.h"

/* For a region of instruction waypoints. */
void go_add_points(struct arena *arena, const struct region *region, point_list *points);
/* Go wraps the call of a `go` or `defer` statement in a routine, which has the statement's line. */
bool go_is_wrapper(struct routine *routine);
/* Whether the point is the entry of a function literal that goes on below its first line. */
bool go_enters_long_literal(const struct point *point);
/* For optimised code: whether the point runs straight on to a call that the line makes each time that it runs. */
bool go_point_is_anchored(const struct point *point, const char *file, unsigned line);
