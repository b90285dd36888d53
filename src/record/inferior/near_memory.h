/* Memory for the engine's own code, which a process maps within a jump's reach of the code that it serves. */
#pragma once

#include "record/inferior/tracer.h"

/* Its address, or a negated errno: ENOSPC if no gap is near enough, and detours must be near. */
int64_t map_code_near(struct tracer *tracer, struct task *task, const maps_lines *lines, uint64_t code, uint64_t size);
void unmap_in(struct tracer *tracer, struct task *task, uint64_t address, uint64_t size);
