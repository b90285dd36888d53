/* A function's `return` statements, as its source has them. */
#pragma once

#include "dwarf/routine.h"

struct return_statement {
	struct source_position start, end; /* its first character, and its semicolon */
	string_list words;                 /* the names and numbers of its result; a number keeps its minus sign */
	bool has_inner;                    /* another, in a statement expression: return ({ if (n) return 1; 2; }); */
};

struct function_returns {
	VEC(struct return_statement) statements; /* an inner one comes before the one that has it */
	unsigned last_line;                      /* of the closing brace */
	bool has_handler; /* a `try` or a setjmp, so that a statement that has begun may not be the one that returns */
};

enum likeness {
	RETURNS_DIFFERENT,
	RETURNS_SIMILAR, /* they have a word in common */
	RETURNS_SAME,    /* all the words of one are in the other */
};

/* A word, `->`, `::`, or else one character. */
struct source_token {
	const char *text;
	size_t length;
	struct source_position position;
};

size_t source_token_length(const char *at);
bool token_is(struct source_token token, const char *word);

/* False if the source is not at hand. */
bool function_returns_read(struct arena *arena, struct image *image, struct source_position declared,
                           struct function_returns *returns);
bool return_statement_has(const struct return_statement *statement, struct source_position position);
enum likeness returns_likeness(const struct return_statement *left, const struct return_statement *right);
