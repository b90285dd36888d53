/* What the code shows about the registers in which a routine takes its arguments and gives its result. */
#pragma once

#include "dwarf/code/code.h"

/* False if every way from the entry overwrites the register, or returns, before anything could use it. */
bool routine_may_read_at_entry(struct routine *routine, unsigned number);
/* The same by its own instructions, and not by way of a callee. */
bool routine_reads_at_entry(struct routine *routine, unsigned number);
/* Whether it stores through what the register brings, or a copy. A mere read may be of an unset variable. */
bool routine_stores_through(struct routine *routine, unsigned number);
/* With no other use to be seen. That proves no argument: it may be for an empty asm statement, as black_box is. */
bool routine_has_caller_filling(struct arena *arena, struct routine *routine, unsigned number);
/* Those of the registers that some direct caller is seen to use after the call. */
register_set routine_results_used(struct arena *arena, struct routine *routine, register_set wanted);
/* Whether a caller uses the register after the call, or the routine fills it for nothing but its return. */
bool routine_returns_in(struct arena *arena, struct routine *routine, unsigned number);
/* Whether the last thing that some way to a return puts in the register is a load of at least `size` bytes. */
bool routine_may_return_load(struct routine *routine, unsigned number, uint64_t size);
