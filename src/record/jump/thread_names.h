/*
 * A stub cannot read its thread's name, and by the time that its record is handled the name may be another. So a
 * renaming through the C library is intercepted, and takes its place among the hits. Any other is found by looking.
 */
#pragma once

#include "record/jump/jump_engine.h"

/* None of its records waits. */
void thread_names_read(struct tracer *tracer, const struct hit_source *source);
/* `task` is about to give that name to the thread with that thread pointer. */
void thread_names_change(struct tracer *tracer, struct task *task, uint64_t own_pointer, uint64_t thread_pointer,
                         const char *name);
/* Now and then, for the threads that have had hits. */
void thread_names_check(struct tracer *tracer);
