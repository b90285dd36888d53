/* The processes that a run attaches to. */
#pragma once

#include "record/engine/engine.h"

/* Those of -p, and after them, with --children, the descendants that they have at this moment. */
number_list run_targets(struct arena *arena, const struct run_options *options);
