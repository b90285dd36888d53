/* How a routine was compiled, as far as its debug info shows: optimised or not, and with or without types. */
#pragma once

#include "dwarf/routine.h"

bool routine_has_location_list(struct routine *routine);
bool routine_is_optimised(struct routine *routine);
/* Whether the debug info has its parameters and result, as that of -g1 and -gline-tables-only does not. */
bool instance_has_signature(const struct instance *instance);
