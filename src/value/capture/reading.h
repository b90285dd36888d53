/* A recipe for one value: its shape, and the expressions that give its parts. */
#pragma once

#include "base/map.h"
#include "value/view/view.h"

enum { READING_MAX_ELEMENTS = 64 };

enum reading_kind {
	READING_MISSING, /* reason: no hit can have it */
	READING_NUMBER,  /* number */
	READING_STRING,  /* string, in memory */
	READING_SPELT,   /* string, which is not in memory, or not now */
	READING_COMM,    /* the thread's name */
	READING_TEXT,    /* text, which is the same at every hit */
	READING_GROUP,   /* group: a struct, an array or a choice */
	READING_CALL,    /* call: a subcapture makes it */
	READING_SAVED,   /* saved_index: one of the values that were read at the call's entry */
};

typedef VEC(struct reading) reading_list;

struct reading {
	enum reading_kind kind;
	const struct shape *shape;
	const struct type *type; /* or NULL */
	union {
		const struct reason *reason;
		struct {
			const struct expr *low, *high; /* a float is a double in `low`; `high` may be NULL */
			unsigned bit_size;             /* of a bitfield, else 0 */
		} number;
		struct {
			const struct expr *address; /* of READING_STRING */
			enum memory_space space;
			expr_list characters;      /* of READING_SPELT */
			const struct expr *length; /* NULL if it ends at a NUL */
			const struct expr *room;   /* then it ends there at the latest; or NULL */
			uint64_t size;             /* the most that is shown */
			bool ends_at_size;         /* a char array, which needs no NUL when it is full */
			bool is_asked_for;         /* by :string */
		} string;
		struct {
			reading_list parts;
			const struct expr *length; /* of an array that knows its own, else NULL */
			bool is_truncated;         /* any other array, with more elements than parts */
			bool ends_by_itself;       /* the parts past that length touch no other memory */
			/* If there are any, the value is the first part whose condition is not 0. */
			expr_list conditions;
			bool is_optional;             /* it is that part's own, and not a choice's that has it */
			const struct reason *if_none; /* NULL if the value is then null */
			/* The memory that holds the parts, or NULL. Each part has its own loads all the same. */
			const struct expr *address;
			enum memory_space space;
			uint64_t size;
			/* If this is set, the value is no struct but the string that it makes of the parts. */
			const struct renderer *renderer;
			const void *renderer_data;
		} group;
		struct {
			const struct expr *expr;
			bool is_linked; /* the shape of the callee's value is a link to the callee's own */
		} call;
		const char *text;
		size_t saved_index;
	};
	struct reading *view; /* or NULL */
};

/* The subcaptures of one plan. A zeroed one has none. */
struct subcaptures {
	struct map by_type;
	unsigned count;
};

struct reading_options {
	size_t string_size;
	bool has_raw_pointers; /* a char * is not followed, and nothing has a view */
	bool has_no_views;
	struct subcaptures *subcaptures; /* NULL if none are to be shared */
};

struct reading reading_of(struct arena *arena, const char *name, struct object object,
                          const struct reading_options *options);
/* The string that starts at `location`. */
struct reading reading_of_string(struct arena *arena, const char *name, const struct location *location,
                                 const struct reading_options *options);
/*
 * An array of the first `length` of these, which may lie anywhere. It is truncated if `length` is more than there are.
 * All are read at every hit.
 */
struct reading reading_of_elements(struct arena *arena, const char *name, const struct type *type,
                                   const object_list *elements, const struct expr *length,
                                   const struct reading_options *options);
struct reading reading_of_comm(struct arena *arena, const char *name);
struct reading reading_missing(struct arena *arena, const char *name, const struct reason *reason);
/* In place of any view that it has. `is_in_place` is as in struct shape. */
void reading_set_view(struct arena *arena, struct reading *reading, const struct view *view, bool is_in_place,
                      const struct reading_options *options);
/* Gives the reading of a call's first result the view that is all of them. */
void reading_set_results(struct arena *arena, struct reading *first, const object_list *results,
                         const struct reading_options *options);
/* Shows its integers in hex. */
void reading_set_hex(struct arena *arena, struct reading *reading);

/* A copy with each expression rewritten. `before` may change each part first, or be NULL. */
struct reading reading_rewrite(struct rewriter *rewriter, const struct reading *reading,
                               void (*before)(struct rewriter *rewriter, struct reading *part));
reading_list reading_list_rewrite(struct rewriter *rewriter, const reading_list *readings,
                                  void (*before)(struct rewriter *rewriter, struct reading *part));

static inline bool reading_is_string(const struct reading *reading)
{
	return reading->kind == READING_STRING || reading->kind == READING_SPELT;
}
