/* Where a routine's parameters are before its prologue has run, and where its result is. */
#pragma once

#include "dwarf/points/scope.h"

struct entry_location {
	const struct location *location; /* over the registers at entry; perhaps missing */
	uint64_t stored_at;              /* from here on, the parameter's own slot has it; or 0 */
	bool is_lost;                    /* the prologue could not be followed */
};

struct entry_location parameter_at_entry(struct arena *arena, struct routine *routine,
                                         const struct variable *parameter);
/* Whether the register brings any part of a parameter. */
bool parameter_comes_in(struct arena *arena, struct routine *routine, unsigned number);
/* Whether callers that the compiler could not see must be able to call it. */
bool routine_has_unseen_callers(struct routine *routine);
/* Where a result's address has a register of its own, LLVM may make it the first argument if it sees every caller. */
bool routine_may_move_result_address(struct arena *arena, struct routine *routine);
/* Whether it is C or C++, and takes its parameters from where the C convention puts them, as far as can be seen. */
bool parameters_fit_convention(struct arena *arena, struct routine *routine);
/* gcc may put a piece of a struct at an offset among the caller's arguments that is not the struct's. */
bool parameter_is_misplaced(struct arena *arena, struct routine *routine, const struct variable *parameter,
                            const struct location *stated);
