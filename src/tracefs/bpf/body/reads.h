/* The steps that read the traced program, in BPF. */
#pragma once

#include "tracefs/bpf/body/site_code.h"

void compile_register_step(const struct site_code *site, step_id id);
void compile_load_step(const struct site_code *site, step_id id);
void compile_block(const struct site_code *site, const struct load_block *block);
void compile_copy_step(const struct site_code *site, step_id id);
/* `entry` and `budget` are as in struct queued_call. */
void compile_call_step(const struct site_code *site, step_id id, uint32_t entry, uint32_t budget);
