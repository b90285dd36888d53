/* The files that get breakpoints: those of the plan, and each program's loader. */
#pragma once

#include "record/ptrace/ptrace_engine.h"

/* An address that an earlier plan has keeps its breakpoint, which gains the sites. After an error nothing has changed.
 */
struct error *files_from_plan(struct tracer *tracer, const struct plan *plan);
void files_add_loader(struct tracer *tracer, pid_t pid, const maps_lines *lines);
/* For its hooks alone. NULL if it is known already, or cannot be opened. */
struct traced_file *files_add_mapped(struct tracer *tracer, pid_t pid, const struct maps_line *line);
/* The one at that address, which is added if it is new; NULL if the code there cannot be decoded. */
struct breakpoint *file_enter_breakpoint(struct tracer *tracer, struct traced_file *file, uint64_t address);
bool traced_file_is_of(const struct traced_file *file, const struct image *image);
