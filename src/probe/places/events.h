/* An existing event as a place. It has no code, so it stands in the kernel's image as a routine without any. */
#pragma once

#include "probe/places/places.h"

/* `finder` is NULL for a command that takes no events. */
struct error *place_find_events(struct arena *arena, const struct place *place, struct image *kernel,
                                event_finder *finder, match_list *matches);
