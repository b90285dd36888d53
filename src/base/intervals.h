/* Finds the intervals that meet a given one, however they nest and overlap. Fill `all`, then call intervals_sort. */
#pragma once

#include "base/arena.h"

struct interval_node {
	uint64_t first, last; /* inclusive */
	uint64_t value;
	uint64_t reach; /* set by intervals_sort */
};

struct intervals {
	VEC(struct interval_node) all;
};

void intervals_sort(struct intervals *intervals);
/* Adds to `values` that of each interval that has a number from `first` to `last`. */
void intervals_find(struct arena *arena, const struct intervals *intervals, uint64_t first, uint64_t last,
                    number_list *values);
