/*
 * On arm64, clang before 15 states one frame for a whole function, from the end of its prologue on:
 *
 *     sub  sp, sp, #32           the CFI says sp, rightly
 *     stp  x29, x30, [sp, #16]   it still says sp; the CFA is sp+32
 *     add  x29, sp, #16
 *     ldp  x29, x30, [sp, #16]   x29+16
 *     add  sp, sp, #32           it still says x29+16, though x29 is the caller's again; the CFA is sp+32
 *
 * So where the architecture traces the stack and frame pointers (struct traced_frame), the CFI is held against that.
 * Elsewhere, these functions add nothing.
 */
#pragma once

#include "dwarf/cfi.h"
#include "dwarf/code/code.h"

/* How far the CFA is above the stack pointer or the frame pointer. */
bool traced_depth(struct routine *routine, uint64_t address, unsigned number, int64_t *depth);
/* The preserved registers that still hold what the caller left in them. */
register_set traced_callers_registers(struct routine *routine, uint64_t address);
/* `stated`, which may be NULL, unless the code contradicts it. */
const struct expr *traced_cfa(struct arena *arena, struct routine *routine, uint64_t address,
                              const struct expr *stated);
/* What the register holds while the frame stands, from REGISTER_CFA if that can be told; or NULL. */
const struct expr *traced_frame_base(struct arena *arena, struct routine *routine, unsigned number, uint64_t address);
/* How much of the standing frame is not there at the address: it is yet to be made, or has been taken down. */
uint64_t traced_frame_shortfall(struct routine *routine, uint64_t address);
/* As cfi_rules. */
const struct frame_rules *traced_rules(struct image *image, uint64_t address);
