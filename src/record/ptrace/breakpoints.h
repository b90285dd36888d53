/* Setting and lifting one file's breakpoints in one address space. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* Returns why the breakpoints cannot be set, or NULL. */
const char *breakpoints_set(struct tracer *tracer, struct task *task, const maps_lines *lines,
                            struct loaded_file *loaded);
bool loaded_file_is_there(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded);
/* Returns how many it has put back. */
size_t breakpoints_mend(const struct tracer *tracer, const struct space *space, struct loaded_file *loaded);
/* Writes the detour again if the program has discarded its page. */
void detour_check(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                  const struct breakpoint *breakpoint);
/* It leaves the detours, and so is safe while threads run. */
void breakpoints_lift(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded);
void breakpoints_lift_with_detours(const struct tracer *tracer, const struct space *space,
                                   const struct loaded_file *loaded);
void detours_unmap(struct tracer *tracer, struct task *task, const struct loaded_file *loaded);
