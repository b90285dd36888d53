/* What the source says, where an optimiser left no trace of a statement. It can only cast doubt on a value. */
#pragma once

#include "dwarf/routine.h"

enum assignment { ASSIGNMENT_NONE, ASSIGNMENT_SEEN, ASSIGNMENT_UNKNOWN /* the source is not at hand */ };

/* NULL if the source is not at hand. */
const char *source_line(struct image *image, const char *file, unsigned line);
/* Whether one of these lines of the instance's file assigns to the variable itself. A macro can hide that. */
enum assignment source_assignment(const struct instance *instance, const char *name, unsigned first, unsigned last);
