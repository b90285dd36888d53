/* Split DWARF: the .dwo file or .dwp package that has the rest of a skeleton unit. */
#pragma once

#include "dwarf/debug_info.h"

/* Sets unit->die if the unit is a skeleton, or says why it cannot. */
void unit_open_split(struct unit *unit);
