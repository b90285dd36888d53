/* What the writer and the reader of a recording must agree on. */
#pragma once

#include "base/buf.h"
#include "value/hit.h"

enum { RECORDING_FORMAT = 1 };
/* The first integer that a double cannot hold. The start record has it, to show whether a tool has rounded. */
#define PRECISION_CHECK INT64_C(9007199254740993)
#define NOTE_NO_DURATION NOTE_UNREACHABLE ": the call's end could not be seen"
/* The type of a record with why_unfinished. Any other has its site's kind for a type. */
#define UNFINISHED_TYPE "unfinished"

extern const char *const hit_kind_names[HIT_SPAN + 1];
extern const char *const shape_kind_names[SHAPE_UNKNOWN];        /* an unknown shape brings its own */
extern const char *const shape_style_names[STYLE_INTERFACE + 1]; /* the plain one has none */

/* Whether a recording lists its children as `members`. */
static inline bool shape_has_members(const struct shape *shape)
{
	return shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TUPLE || shape->kind == SHAPE_VARIANT ||
	       shape->kind == SHAPE_CHOICE;
}

/* A shape with its JSON key: its name, made valid UTF-8 and unlike those of its siblings. */
struct field {
	const struct shape *shape;
	const char *key;
	const char *label;            /* the key in quotes, and a colon */
	const struct field *children; /* one for each of the shape's */
	const struct field *view;     /* or NULL */
	bool has_views;               /* it or a part of it has one */
	bool has_links;
};

const struct field *field_new(struct arena *arena, const struct shape *shape);

struct site_fields {
	const struct site_info *site;
	const struct field *args;
	const struct field *retval; /* or NULL */
	bool has_views;
};

/* By the index of the site. The fields themselves never move. */
typedef VEC(struct site_fields) site_fields_list;

void site_fields_add(struct arena *arena, site_fields_list *list, const struct site_info *site);

/* Where a value is within its record. It lives on the stack, and becomes text only if a note needs it. */
struct path {
	const struct path *parent;
	const char *key; /* NULL for an element */
	size_t index;
};

static inline bool record_has_result(const struct hit *hit)
{
	return hit->site->retval && !hit->why_unfinished;
}

/* Whether the paths of something else in the record start so: retval, duration_ns, stack or views. */
bool record_has_key(const struct hit *hit, const char *key);

/* An argument's path is its key, or args.KEY if the record has something else of that name. */
static inline struct path path_of_argument(const struct hit *hit, const char *key)
{
	static const struct path args = { .key = "args" };
	bool may_clash = key[0] == 'r' || key[0] == 'd' || key[0] == 's' || key[0] == 'v'; /* most need no more */
	return (struct path){ .parent = may_clash && record_has_key(hit, key) ? &args : NULL, .key = key };
}

/* That of an argument's view. Its key in `views` is its own, or args.retval where the result has that one. */
struct path path_of_view(const struct site_fields *fields, const struct field *field);
void path_format(struct buf *out, const struct path *path);
