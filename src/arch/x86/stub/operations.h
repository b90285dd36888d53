/* The steps that compute. No stub touches the floating-point unit, whose flags and traps are the program's. */
#pragma once

#include "arch/x86/stub/reads.h"

/* Of a STEP_OPERATION. */
bool stub_can_compute(const struct step *steps, const struct step *step);
/* Whether the result is known whenever the operands are. */
bool stub_operation_is_total(enum operation operation);
void stub_compile_operation(const struct site_code *site, step_id id);
void stub_compile_select(const struct site_code *site, step_id id);
