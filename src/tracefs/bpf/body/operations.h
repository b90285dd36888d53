/* The steps that compute a word from others. */
#pragma once

#include "tracefs/bpf/body/site_code.h"

/* These take a STEP_OPERATION on words. */
bool operation_is_compiled(const struct step *step);
/* Whether it has a result for any operands. */
bool operation_is_total(const struct step *step);
size_t operation_weight(const struct step *step);

void compile_operation_step(const struct site_code *site, step_id id);
void compile_select_step(const struct site_code *site, step_id id);
