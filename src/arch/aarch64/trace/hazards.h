/* The instructions that are unsafe to probe because of those around them. */
#pragma once

#include "arch/aarch64/trace/graph.h"

/* Go and some assembly keep constants among their code. A probe there would change one. */
void hazards_mark_literals(const struct code_trace *trace);
void hazards_mark_exclusive(struct arena *scratch, const struct graph *graph);
