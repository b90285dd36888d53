/* From GLOBAL%write to the bytes that a hardware watchpoint is to cover. */
#pragma once

#include "probe/planner.h"

/* As place_find does. `image` gets the file that defines the variable. */
struct error *watched_find(struct planner *planner, const struct place *place, const image_list *images,
                           struct image **image, match_list *matches);
/* Whether the file has a global of that name. It says nothing. */
bool watched_is_in(const struct place *place, struct image *image);
