/* The points in the code where control enters a function or a line, each exactly once. */
#pragma once

#include "dwarf/code/code.h"

/* A way into a point that does not count: a loop's jump back to a function's first instruction, say. */
struct bypass {
	struct routine *routine;
	const struct instruction *from;
	bool by_jump; /* else by running on */
};

struct point {
	const struct instance *instance; /* whose variables are in scope */
	uint64_t address;
	unsigned view;
	unsigned line;    /* of a line's point, else 0 */
	const char *file; /* of that line; or NULL */
	bool is_entry;
	bool line_has_run;    /* an earlier point of the same line may have: a for loop's step */
	bool instance_unsure; /* it is one of several copies, which the debug info does not tell apart */
	bool count_unsure;    /* the debug info does not say which of the paths near it pass it */
	VEC(struct bypass) bypasses;
};

typedef VEC(struct point) point_list;

void points_at_entry(struct arena *arena, const struct instance *instance, point_list *points);
/* In every copy of the line that the routine has. `file` is from source_path. */
void points_at_line(struct arena *arena, struct routine *routine, const char *file, unsigned line, point_list *points);
struct point point_at_address(struct routine *routine, uint64_t address);
/* Adds to the sorted `lines` those of `file` at which the routine has a point; with `instance`, only that copy's. */
void lines_with_points(struct arena *arena, struct routine *routine, const struct instance *instance, const char *file,
                       number_list *lines);
