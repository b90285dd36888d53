/* Each process gets an area of its own, and each thread a ring there, through its gs base. */
#pragma once

#include "record/jump/jump_engine.h"

/* Unless it has an area. Its threads are all stopped. Returns why that has failed, or NULL. */
const char *rings_give_to_space(struct tracer *tracer, struct task *task);
/* Before it first runs. */
void rings_give_to_thread(struct tracer *tracer, struct task *task);
/* Before it is let go. */
void rings_take_back(struct tracer *tracer, struct task *task);
