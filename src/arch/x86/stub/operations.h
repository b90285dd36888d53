/* The steps that compute. No stub touches the floating-point unit, whose flags and traps are the program's. */
#pragma once

#include "arch/x86/stub/reads.h"

/* Of a STEP_OPERATION. */
bool stub_can_compute(const struct step *steps, const struct step *step);
/* Whether the result is known whenever the operands are. */
bool stub_operation_is_total(enum operation operation);
/* Whether it is total, and needs only RAX and RCX, which have its operands. The result is in RAX. */
bool stub_operation_is_plain(const struct step *step);
void stub_apply_plain(struct assembler *code, const struct step *step);
void stub_compile_operation(const struct site_code *site, step_id id);
void stub_compile_select(const struct site_code *site, step_id id);
