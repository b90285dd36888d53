/* Where a Go routine's parameters are at its entry, and its results at a return instruction. */
#pragma once

#include "dwarf/points/declarations.h"
#include "value/object.h"

/* NULL if the debug info may have left out a parameter before it. */
const struct location *go_place_parameter(struct arena *arena, struct routine *routine,
                                          const struct variable *parameter);
/* In the order of instance_results. */
object_list go_results(struct arena *arena, struct routine *routine);
/* The word of integer arguments at `index`, from 0, whatever the parameters are. */
const struct location *go_place_word(struct arena *arena, struct routine *routine, uint64_t index);
/* The goroutine's id, as $goid shows it. */
struct object go_goroutine_id(struct arena *arena, struct routine *routine);
