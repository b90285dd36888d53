/* Whether what optimised Go code has for a variable is the value that the source gives it at that line. */
#pragma once

#include "dwarf/points/scope.h"
#include "value/type.h"

/* The location, with each field marked that may hold an earlier or a later value. It has REGISTER_CFA in it. */
const struct location *go_location_unless_stale(struct arena *arena, const struct point *point,
                                                const struct variable *variable, const struct type *type,
                                                const struct location *location);
