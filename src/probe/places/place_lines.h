/* The places that are lines: FUNC:12, FILE:12 and those with ;PATTERN. */
#pragma once

#include "probe/places/line_sets.h"
#include "probe/places/places.h"

/* For a PLACE_LINE, PLACE_LINES or PLACE_PATTERN. */
struct error *line_sets_find(struct arena *arena, const line_sets *sets, const struct place *place,
                             match_list *matches);
/* A PLACE_LINE's number if that line has code, or no later one of its function has; else that of the next that has. */
uint64_t line_sets_next_number(const line_sets *sets, uint64_t number);
/* Says that the routine, which has the place, is also the code of `twin`. */
void note_folded(struct arena *arena, const struct place *place, struct routine *routine, const char *twin);
struct error *file_not_found(const image_list *images, const char *file);
