/* Fortran's arrays and strings whose place or size is known only as the program runs. */
#pragma once

#include "dwarf/points/scope.h"

/*
 * `object` is what the variable's DIE gives. Returns it, or the elements that it describes. `point` is NULL for a
 * global.
 */
struct object described_object(struct arena *arena, struct image *image, const struct point *point, Dwarf_Die *variable,
                               struct object object);
