/* The points of a region in code without statement markers, where only instructions have lines. */
#pragma once

#include "dwarf/points/flow.h"

/* The region is of the routine's instruction waypoints. */
void unmarked_add_points(struct arena *arena, const struct region *region, point_list *points);
/* Where control enters an inlined copy. */
void unmarked_add_entries(struct arena *arena, const struct instance *copy, point_list *points);
/* Leaves out each point that only goes on with what another has begun. */
void points_drop_resumptions(struct routine *routine, point_list *points);
