/* A value as it is shown: what every engine produces and every output consumes. */
#pragma once

#include "base/arena.h"

/* Every note on a missing value starts with one of these four. */
#define NOTE_OPTIMIZED_OUT "optimized out"
#define NOTE_NULL_POINTER "null pointer"
#define NOTE_FAULT "fault"
#define NOTE_UNREACHABLE "unreachable"
#define NOTE_TRUNCATED "truncated"

/* The members that name the dynamic type of a C++ object, and of a Go interface's value. */
#define CLASS_KEY "$type"
#define INTERFACE_KEY "type"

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
	SHAPE_TUPLE,   /* a struct whose members have no names */
	SHAPE_VARIANT, /* one of its children, with that one's name */
	SHAPE_CHOICE,  /* one of its children */
	SHAPE_LINK,    /* another shape, which is too large to repeat, contains itself, or is known only at the hit */
	SHAPE_UNKNOWN, /* from a newer probectl's recording: the value is its JSON */
};

/* What the text makes of a shape with parts. */
enum shape_style {
	STYLE_PLAIN,
	STYLE_MAP,       /* an array of tuples, each a key and a value */
	STYLE_FIELDS,    /* a variant's own, which follow its name with no more brackets */
	STYLE_RESULTS,   /* a tuple of all of a call's results, as the view of the first */
	STYLE_INTERFACE, /* Go's: a struct of a type's name and a value */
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
	enum shape_style style;
	const char *empty_word; /* what the text calls a null that is no failure, as "nullopt"; or NULL */
	/* Of a link; one may be NULL. The member of the value that names its shape, and the shape's name otherwise. */
	const char *tag_key, *link;
	/* An array has one child, which stands for all its elements. */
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
	/* Integers, booleans, enums and pointers, extended to 128 bits by their signedness. A choice's index. */
	uint64_t low, high;
	double real;
	/*
	 * A string, with no NUL at its end and perhaps some inside. An enum's name, or NULL. An unknown shape's JSON.
	 * The name of the shape that a link leads to.
	 */
	const char *text;
	size_t length;
	const struct value *children; /* members or elements; the one that a choice or a link has */
	size_t count;
	const struct value_remark *remarks; /* of an unknown shape */
	const struct value *view;           /* NULL if it has none at this hit */
};

/* That of one of the value's children. */
static inline const struct shape *shape_of_child(const struct shape *shape, const struct value *value, size_t index)
{
	if (shape->kind == SHAPE_LINK)
		return value->children[0].shape;
	bool is_one_of = shape->kind == SHAPE_VARIANT || shape->kind == SHAPE_CHOICE;
	return shape->children[is_one_of ? value->low : shape->kind == SHAPE_ARRAY ? 0 : index];
}

size_t values_size(const struct value *values, size_t count);
/* Deep copies, in `room` of that size. Shapes, notes and remarks are shared. */
struct value *values_copy(void *room, const struct value *values, size_t count);
