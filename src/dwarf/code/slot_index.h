/*
 * The instructions of a routine that can matter to a slot of its frame, so that a walk may skip all others.
 * Each list is of positions in code->instructions, and is sorted.
 */
#pragma once

#include "base/intervals.h"
#include "dwarf/code/code.h"

struct slot_index {
	register_set frame_registers; /* the slots' base register, the stack pointer, and a traced frame pointer */
	struct intervals accesses;    /* by their distance from the CFA, for slot_index_accesses */
	number_list joins;            /* the entry, and whatever is not reached only from the instruction before */
	number_list forks;            /* the jumps, and whatever does not run on */
	number_list loose_uses;       /* they use a frame register, but not to name a slot at a known distance */
	number_list blind_reads;      /* see instruction_reads_blindly */
	number_list readers[MAX_REGISTERS];
};

/* For the slots that are named by way of the register `base`. It lives as long as the image. */
const struct slot_index *routine_slot_index(struct routine *routine, unsigned base);
/* The instructions that name a byte from `first` to `last`, counted from the CFA. */
number_list slot_index_accesses(struct arena *arena, const struct slot_index *index, int64_t first, int64_t last);
/* A callee, or a load through a pointer, may read any slot whose address was taken. */
bool instruction_reads_blindly(const struct instruction *at, register_set frame_registers);
