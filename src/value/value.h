/* A value as it is shown: what every engine produces and every output consumes. */
#pragma once

#include "base/arena.h"

/* Every note on a missing value starts with one of these four. */
#define NOTE_OPTIMIZED_OUT "optimized out"
#define NOTE_NULL_POINTER "null pointer"
#define NOTE_FAULT "fault"
#define NOTE_UNREACHABLE "unreachable"
#define NOTE_TRUNCATED "truncated"

enum shape_kind {
	SHAPE_SIGNED,
	SHAPE_UNSIGNED,
	SHAPE_BOOL,
	SHAPE_FLOAT, /* size 4 is a float; any other is held as a double */
	SHAPE_ENUM,
	SHAPE_POINTER,
	SHAPE_STRING,
	SHAPE_STRUCT,
	SHAPE_ARRAY,
	SHAPE_UNKNOWN, /* from a newer probectl's recording: the value is its JSON */
};

/* What is the same in every hit of one argument, or of one part of it. */
struct shape {
	enum shape_kind kind;
	const char *name; /* NULL for an array's element */
	const char *type; /* as in the source, or NULL */
	unsigned size;    /* bytes of a number; integers have up to 16 */
	bool is_signed;   /* of an enum */
	bool hex;         /* text shows an integer in hex */
	bool character;   /* text shows a printable integer as 'c' */
	/* A struct has `count` members. An array has one child, which stands for all its elements. */
	const struct shape *const *children;
	size_t count;
	const char *json;         /* of an unknown shape: as the recording describes it */
	const struct shape *view; /* or NULL; see value/view/view.h */
	/* Of a view: */
	bool is_in_place; /* text and tables show it in place of the value, and not after it */
	bool is_optional; /* it is a name, which some numbers lack */
	bool is_bare;     /* text shows this string without quotes */
};

/* What a recording's `notes` or `bytes` say about a value of unknown shape, or about a part of it. */
struct value_remark {
	const char *path; /* from the value on, as ".name[2]"; empty for the value itself */
	const char *text;
	bool is_bytes;
	const struct value_remark *next;
};

struct value {
	const struct shape *shape;
	bool missing;
	bool is_null;     /* in a view: it holds nothing, which is no failure */
	const char *note; /* why it is missing; on a value that is there, NULL or NOTE_TRUNCATED */
	/* Integers, booleans, enums and pointers, extended to 128 bits by their signedness. */
	uint64_t low, high;
	double real;
	/* A string, with no NUL at its end and perhaps some inside. An enum's name, or NULL. An unknown shape's JSON.
	 */
	const char *text;
	size_t length;
	const struct value *children; /* members or elements */
	size_t count;
	const struct value_remark *remarks; /* of an unknown shape */
	const struct value *view;           /* NULL if it has none at this hit */
};

/* Deep copies in one block for the caller to free. Shapes, notes and remarks are shared. */
struct value *values_clone(const struct value *values, size_t count);
size_t values_size(const struct value *values, size_t count);
