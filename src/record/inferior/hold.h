/* Stopping every traced thread at once. */
#pragma once

#include "record/inferior/tracer.h"

/* False if a signal has ended the wait, which it may only while no process is patched. */
bool tracer_hold_all(struct tracer *tracer);
void tracer_resume_all(struct tracer *tracer);
/*
 * Stops the other threads that share this stopped one's memory, and handles nothing meanwhile: each goes on once its
 * result is taken from the queue. False if one has not stopped within some seconds.
 */
bool space_freeze(struct tracer *tracer, const struct task *task);
