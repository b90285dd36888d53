/*
 * The instructions that depend on their own address, done on a stopped thread's registers. A moved copy could not do as
 * much: a branch reaches 128 MiB at most, and for a longer jump there is no register to spare.
 */
#pragma once

#include "arch/aarch64/decode/decode.h"
#include "arch/live.h"

/* b, bl, b.cond, cbz, cbnz, tbz and tbnz. */
bool aarch64_is_direct_branch(const struct aarch64_decoded *decoded);
/* Those, adr, adrp and blr. Any other is left undone, and gives false. */
bool aarch64_emulate(const uint8_t *bytes, struct thread_registers *general);
