/* Where a routine's parameters are before its prologue has run, and where its result is. */
#pragma once

#include "dwarf/scope.h"

struct entry_location {
	const struct location *location; /* over the registers at entry; perhaps missing */
	uint64_t stored_at;              /* from here on, the parameter's own slot has it; or 0 */
};

struct entry_location parameter_at_entry(struct arena *arena, struct routine *routine,
                                         const struct variable *parameter);
/* Over the registers at a return instruction. */
struct object routine_result(struct arena *arena, struct routine *routine);
/* gcc may put a piece of a struct at an offset among the caller's arguments that is not the struct's. */
bool parameter_is_misplaced(struct arena *arena, struct routine *routine, const struct variable *parameter,
                            const struct location *stated);
