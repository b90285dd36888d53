/* Trying again to set the jumps of windows that a thread might have returned into. */
#pragma once

#include "record/jump/jump_engine.h"

/* The space's occupied windows keep their breakpoints. */
void retries_give_up(struct tracer *tracer, const struct space *space);
/* If the space has windows that were occupied. */
void retries_plan(struct tracer *tracer, const struct space *space);
/* Now and then. It may stop every thread. */
void retries_run(struct tracer *tracer);
