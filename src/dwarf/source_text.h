/* What the source says, where an optimiser left no trace of a statement. */
#pragma once

#include "dwarf/routine.h"

/* A set of these. */
enum {
	ASSIGNS_LITERAL = 1,  /* n = 0; */
	ASSIGNS_COMPUTED = 2, /* n = f(); */
	ASSIGNS_STEP = 4,     /* n++; n += 2; */
	ASSIGNS_ANYTHING = ASSIGNS_LITERAL | ASSIGNS_COMPUTED | ASSIGNS_STEP,
	ASSIGNS_MEMBER = 16, /* n.count++; */
	ASSIGNS_UNKNOWN = 8, /* the source is not at hand */
};

/* A `file` is from source_path. */

/* With blanks for its comments and strings; NULL if the source is not at hand. */
const char *source_line(struct image *image, const char *file, unsigned line);
/* How these lines of the instance's file assign to the variable itself. A macro can hide that. */
unsigned source_assignments(const struct instance *instance, const char *name, unsigned first, unsigned last);
/* The first `limit` of them for which that is not 0. */
number_list source_assigning_lines(struct arena *arena, const struct instance *instance, const char *name,
                                   unsigned first, unsigned last, size_t limit);
/*
 * As source_assignments for the line of an instruction, and none if that is not the instance's or
 * the source is not at hand.
 */
unsigned source_assignments_by(const struct instance *instance, const char *name, uint64_t address);
bool source_is_loop_header(const struct instance *instance, unsigned line);
number_list source_lines_with_word(struct arena *arena, struct image *image, const char *path, const char *word);
/* How often the line has `word(`, other than as a member. */
unsigned source_count_calls(const char *line, const char *word);
/* Whether it has a `for` or a `while`, of any language. */
bool source_starts_loop(const char *line);
/* Whether a statement before the position, on its line, assigns to the variable; but for a for loop's step. */
bool source_assigns_earlier_on_line(struct image *image, struct source_position position, const char *name);
/* Whether the line may start, and yet skip the position: if (verbose) printf(...) */
bool source_is_conditional(struct image *image, struct source_position position);
/* Whether the line ends with the first brace below a function's decl_line. */
bool source_opens_body(struct image *image, struct source_position declared, uint64_t line);
/* Such as LOG(, which may hide anything. */
bool source_has_macro_call(const char *line);
/* The line on which a function's braces close. */
unsigned source_body_end(struct image *image, struct source_position declared);
/* Whether another line of the function ends with the same statement. */
bool source_repeats_line(const struct instance *instance, unsigned line);
