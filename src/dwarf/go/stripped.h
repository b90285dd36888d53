/* The arguments and results of a Go function that has no debug info. */
#pragma once

#include "dwarf/routine.h"

/* The word at `index`, from 0, among those that go in integer registers. Results start again with the first. */
const struct location *go_undescribed_word(struct arena *arena, struct routine *routine, uint64_t index);
