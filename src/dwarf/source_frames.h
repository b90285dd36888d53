/* One frame of the machine, as the source sees it: a frame for each inlined call, and then the routine's own. */
#pragma once

#include "dwarf/routine.h"
#include "value/hit.h"

/* At `position` within `copy`, which may be NULL. Innermost first; the last has only its file and line. */
frame_list source_frames(struct arena *arena, const struct instance *copy, struct source_position position);
