/*
 * Taking a library's type apart. Whatever is asked for and is not there marks the recogniser as failed, and gives a
 * harmless stand-in. So a language's file states a layout without a test at every step, and a type that has the name
 * but another layout is shown as it is laid out.
 */
#pragma once

#include "value/language/contents.h"
#include "value/language/shorthand.h"

struct recogniser {
	struct arena *arena;
	struct object whole;
	struct contents *contents;
	const char *path; /* of its row */
	bool has_failed;
};

struct library_type {
	const char *name; /* a glob, for the full name without template arguments */
	void (*describe)(struct recogniser *recogniser);
	const char *path; /* of the part that matters, for a describer that serves several types */
};

/* By each row that has the name, until one finds its layout. */
bool recognise(struct arena *arena, struct object object, const char *name, const struct library_type *types,
               size_t count, struct contents *contents);
/* The full name of a struct without its template arguments; NULL unless it starts with `prefix`. */
const char *template_name(struct arena *arena, const struct type *type, const char *prefix);

/*
 * A path is members with dots between them, and there may be several with | between them, for a library's versions. The
 * step ^ is the first member, and the step * goes on through first members to a number or a pointer.
 */
bool find_path(struct arena *arena, struct object *object, const char *paths);
struct object part_of(struct recogniser *recogniser, struct object object, const char *paths);
/* The value of a part that is an integer or a pointer. */
const struct expr *number_of(struct recogniser *recogniser, struct object object, const char *paths);
/* What a part points to. */
struct object target_of(struct recogniser *recogniser, struct object object, const char *paths);
/* A template's argument that is a type. */
const struct type *argument_of(struct recogniser *recogniser, const struct type *type, size_t index);
uint64_t offset_of(struct recogniser *recogniser, const struct type *type, const char *paths);
void require(struct recogniser *recogniser, bool holds);

/* `length`, but marked at hits where `is_corrupt` holds. A test that the optimiser has left no way to make is left out.
 */
const struct expr *checked_length(struct arena *arena, const struct expr *length, const struct expr *is_corrupt);
/* Makes the contents a loop, for the caller to fill in. */
struct traversal *begin_traversal(struct recogniser *recogniser, const struct expr *length);

/* Describers for any language. This one holds the part at the path. */
void describe_holder(struct recogniser *recogniser);
/* The same, where that is an integer which stands for a bool. */
void describe_atomic_bool(struct recogniser *recogniser);
/* It holds what that part points to. */
void describe_reference(struct recogniser *recogniser);
/* It has the contents of that part. */
void describe_adapter(struct recogniser *recogniser);
