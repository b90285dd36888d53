/* A function's `return` statements, as its source has them. */
#pragma once

#include "dwarf/routine.h"

struct return_statement {
	struct source_position start, end; /* its first character, and its semicolon */
	string_list words;                 /* the names and numbers of its result; a number keeps its minus sign */
};

struct function_returns {
	VEC(struct return_statement) statements;
	unsigned last_line; /* of the closing brace */
	bool has_handler; /* a `try` or a setjmp, so that a statement that has begun may not be the one that returns */
	bool has_macro;   /* which may hide another */
};

enum likeness {
	RETURNS_DIFFERENT,
	RETURNS_SIMILAR, /* they have a word in common */
	RETURNS_SAME,    /* all the words of one are in the other */
};

/* False if the source is not at hand. */
bool function_returns_read(struct arena *arena, struct image *image, struct source_position declared,
                           struct function_returns *returns);
bool return_statement_has(const struct return_statement *statement, struct source_position position);
enum likeness returns_likeness(const struct return_statement *left, const struct return_statement *right);
