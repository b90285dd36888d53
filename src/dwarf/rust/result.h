/* Where a Rust routine's result is at its return instructions. */
#pragma once

#include "dwarf/routine.h"

const struct location *rust_place_result(struct arena *arena, struct routine *routine, const struct type *type);
