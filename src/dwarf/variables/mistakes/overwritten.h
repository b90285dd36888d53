/* Locations in registers whose last write, on some way to the point, put something else there. */
#pragma once

#include "dwarf/locations/locate.h"
#include "dwarf/points/point.h"

/* gcc 12 and 14 may give one register for a whole block, though a call or another value overwrites it there. */
bool register_is_overwritten(const struct point *point, Dwarf_Die *variable, const struct location *location);
/* After `add %r14,%rsi` for `total = used + more`, gcc 12 may describe the total as %rsi + %r14. */
bool formula_is_applied_already(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                const struct location *location);
/* LLVM may note a variable's new register before the copy that fills it. */
bool register_is_yet_to_be_filled(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                  const struct stated_location *stated);
