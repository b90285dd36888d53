/* The body of an async function or block, which is called anew for each poll. */
#pragma once

#include "dwarf/points/point.h"

/* Whether the location, from REGISTER_CFA, is in the frame and may have been filled only by an earlier poll. */
bool rust_is_from_earlier_poll(const struct point *point, const struct location *location, uint64_t size);
