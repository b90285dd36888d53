/* $line where a function returns: which of its `return` statements was taken. */
#pragma once

#include "dwarf/points/point.h"

/* The word, among those that a routine's entry saves, that holds the line. */
enum { RETURN_LINE_WORD = 0 };

struct return_lines {
	const struct expr *otherwise; /* the line of a call that passes none of the points; as a rule it is missing */
	point_list points;            /* a call that passes one returns by the statement on that point's line */
};

struct return_lines return_lines_of(struct arena *arena, struct routine *routine);
