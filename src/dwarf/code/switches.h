/* Where a routine's switches go. */
#pragma once

#include "dwarf/code/code.h"

/*
 * For routine_code. Gives each case as a target and the address of its jump. Tracing the code shows tables, and tables
 * show more code, so the architecture's trace_code is done here too.
 */
reference_list code_trace_through_switches(struct routine *routine, struct code *code);
