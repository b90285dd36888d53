/*
 * How a language's compiler differs from those of C, as far as places and variables go. A member that is 0 means "as in
 * C". The locations of Go's variables are in dwarf/go, and those of Rust's results in dwarf/rust.
 */
#pragma once

#include "dwarf/routine.h"

/* Whether a local is in scope at the start of the line that declares it. */
enum scope_start { SCOPE_STARTS_WITH_LINE, SCOPE_STARTS_AFTER_LINE_IF_HIDING, SCOPE_STARTS_AFTER_LINE };

struct language_rules {
	bool (*is_optimised)(struct routine *routine);
	/* Fills in the file or the line that the DIE lacks. */
	struct source_position (*complete_declaration)(const struct instance *instance, struct source_position stated);
	enum scope_start scope_start;
	bool always_has_signatures;
	bool keeps_functions_whole;  /* so a name such as f.part.0 is no piece of f */
	bool keeps_calls;            /* it neither drops one that has no effect, nor turns recursion into a loop */
	bool spills_under_old_lines; /* a store to the frame has the line that computed its value */
	bool drops_empty_copies;     /* from the debug info: those inlined ones that left no instruction of their own */
	bool gives_loops_own_lines;  /* the jump that closes one is never on a line of its body */
	bool lists_results;          /* as parameters, which the body sees as locals */
};

const struct language_rules *routine_rules(const struct routine *routine);
/* Since Go 1.17 a register holds the goroutine, and the lengths of types' names are varints. */
bool go_is_too_old(const struct unit *unit);
/* 19 for Go 1.19; 0 if the producer does not say. */
unsigned go_release(const struct unit *unit);
