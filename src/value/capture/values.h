/* The values of one hit, from the log of its capture program. It is the same for every engine. */
#pragma once

#include "value/capture/run.h"

/* value_count of them, once the program has run to its end. They are in the run's scratch, and point into the hit. */
struct value *capture_values(struct capture_run *run);
