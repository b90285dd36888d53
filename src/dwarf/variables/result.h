/* Where a routine's results are at its return instructions. */
#pragma once

#include "dwarf/routine.h"

/* None if it returns nothing; only Go has several. */
object_list routine_results(struct arena *arena, struct routine *routine);
