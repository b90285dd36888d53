/* Compilers write arithmetic on a narrow number as arithmetic on its whole register, whose upper part is anything. */
#pragma once

#include "dwarf/points/point.h"

/* A computed value is given where it comes out the same in each width that the compiler can have meant. */
const struct location *location_checked_for_width(struct arena *arena, const struct point *point,
                                                  const struct type *type, const struct location *location);
