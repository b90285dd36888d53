/* The files that get breakpoints: those of the plan, and each program's loader. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* An address that an earlier plan has keeps its breakpoint, which gains the sites. After an error nothing has changed.
 */
struct error *files_from_plan(struct tracer *tracer, const struct plan *plan);
void files_add_loader(struct tracer *tracer, pid_t pid, const maps_lines *lines);
/* From the file's own tables, with no search for debug files; 0 if it has none of that name. */
uint64_t file_symbol(const struct image *image, const char *name);
