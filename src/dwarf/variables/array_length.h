/* The lengths of C's variable-length arrays. */
#pragma once

#include "dwarf/points/scope.h"

/* `type` is the local's. Returns it, or a copy whose `bound` is set for each dimension that is sure at the point. */
const struct type *type_with_lengths(struct arena *arena, const struct point *point, const struct variable *local,
                                     const struct type *type);
