/* Building the reading of an object as it is laid out. This is what the files that build readings share. */
#pragma once

#include "value/capture/reading.h"
#include "value/capture/subcapture.h"
#include "value/language/sequence.h"

/* Of numbers and strings in one argument, in its views, or in one subcapture. */
enum { MAX_PARTS = 1024, MAX_DEPTH = 24 };

#define TOO_MANY UNREACHABLE("too many members; ask for it by name")

typedef VEC(struct callee *) callee_list;

struct builder {
	struct arena *arena;
	const struct reading_options *options;
	struct subcaptures *subcaptures;
	unsigned parts, most_parts, depth;
	unsigned view_parts;  /* counted apart, so that views take nothing from the value itself */
	bool is_in_view;      /* where nothing is wanted as it is laid out if it has a view */
	bool is_under_view;   /* in the layout of something that has a view as a whole */
	unsigned rows;        /* of a computed size, that it is inside */
	unsigned unions;      /* inside one, a pointer may be no pointer */
	unsigned nesting;     /* of the subcaptures that are being built around it */
	callee_list *callees; /* those that it has called */
};

struct shape *new_shape(struct arena *arena, enum shape_kind kind, const char *name, const struct type *type);
/* Gives the reading a copy of its shape, to change. */
struct shape *own_shape(struct arena *arena, struct reading *reading);
struct reading missing_of_type(struct arena *arena, const char *name, const struct type *type,
                               const struct reason *reason);
struct reading group_of_parts(struct arena *arena, enum shape_kind kind, const char *name, const struct type *type,
                              reading_list parts);

/* Its parts may have views. */
struct reading build_as_laid_out(struct builder *builder, const char *name, struct object object);
struct reading build_string(struct builder *builder, const char *name, const struct type *type,
                            const struct location *location, const struct expr *length);
struct reading build_sequence(struct builder *builder, const char *name, struct object whole, struct sequence sequence,
                              uint64_t most);
void add_members(struct builder *builder, struct object whole, struct object record, reading_list *parts);
