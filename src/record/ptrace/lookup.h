/* From an address in a process to the breakpoint or detour there. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

const struct breakpoint *space_breakpoint_at(const struct space *space, uint64_t address, struct loaded_file **loaded);
/* If `pc` is within a detour: fills in the detour, and returns the point. */
const struct detour_point *space_detour_at(const struct tracer *tracer, const struct space *space, uint64_t pc,
                                           struct detour *detour);
/* Moves the registers from that point to the program's own code. */
void detour_abandon(const struct tracer *tracer, const struct detour_point *point, struct thread_registers *general);
/* The same for a thread in any code of the engine's; false if it is in the program's own. */
bool leave_engines_code(const struct tracer *tracer, const struct task *task, struct thread_registers *general);
