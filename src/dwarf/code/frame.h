/* A routine's stack frame. */
#pragma once

#include "dwarf/code/code.h"

/* Where the prologue ends, by the line table. */
uint64_t frame_body(struct routine *routine);
/* In unoptimised code: where the first line below the function's opening begins, or 0. */
uint64_t frame_first_statement(struct routine *routine);
/* False if its CFI has more than a return address on the stack at entry, as an interrupt handler's does. */
bool frame_is_entered_by_call(struct routine *routine);
const struct prologue *frame_prologue(struct routine *routine);
/* DW_AT_frame_base, from REGISTER_CFA where that is possible. NULL where it has no meaning. */
const struct expr *frame_base_at(struct arena *arena, struct routine *routine, uint64_t address);
/* From the registers at the address; NULL if it is not known. */
const struct expr *frame_cfa_at(struct arena *arena, struct routine *routine, uint64_t address);
/* Whether the stack is as it was at entry: nothing on it but the return address. */
bool frame_is_bare(struct routine *routine, uint64_t address);
/* How far the CFA is above a register at the instruction. False unless the CFI or the code tells. */
bool frame_cfa_distance(struct routine *routine, const struct instruction *at, unsigned base, int64_t *distance);
/* Where the instruction's operand is, from the CFA. False unless it is in the frame. */
bool frame_offset_of_operand(struct routine *routine, const struct instruction *at, int64_t *offset);
/* The same for a location, which must be from REGISTER_CFA. */
bool frame_offset_of(const struct location *location, int64_t *offset);
