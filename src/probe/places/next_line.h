/* The line that stands in for one without code. */
#pragma once

#include "probe/places/line_sets.h"

/* The first line after `line` that can be probed, in the function that has `line`; 0 if there is none. */
uint64_t line_set_next_line(const struct line_set *set, uint64_t line);
