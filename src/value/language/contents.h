/*
 * What a library's type holds, as its language sees it. Each language recognises its types by full name and members,
 * and says where their contents are in expressions over the object:
 *
 *     std::vector<int> v      ARRAY   first = *v._M_start    length = v._M_finish - v._M_start
 *     std::optional<int> o    HELD    held = o._M_value      is_empty = !o._M_engaged
 *
 * Views, len(), indexing and -> are all built on that, and so work on every engine.
 */
#pragma once

#include "value/language/traversal.h"

/* That are gone through, one within another. */
enum { MOST_HOLDERS = 16 };

enum contents_kind {
	CONTENTS_TEXT,      /* `length` bytes from `first` on */
	CONTENTS_ARRAY,     /* `length` elements from `first` on */
	CONTENTS_TRAVERSED, /* elements that a loop finds; `length` may be NULL */
	CONTENTS_HELD,      /* `first` alone, unless it is empty */
	CONTENTS_CHOICE,    /* one of `parts`, or none if it is empty */
	CONTENTS_TUPLE,     /* all of `parts` */
	CONTENTS_INTERFACE, /* Go's: `address` is its type's descriptor, and `first` its data word */
};

struct part {
	struct object object;
	const struct expr *is_chosen; /* in a choice */
};

typedef VEC(struct part) part_list;

struct contents {
	enum contents_kind kind;
	struct object first;
	const struct expr *length;
	struct traversal traversal;
	part_list parts;
	bool is_indirect;            /* what it holds is behind a pointer */
	const struct expr *is_empty; /* NULL if it never is */
	const char *empty_word;      /* how the language writes that */
	const struct expr *address;  /* what a comparison with nil or nullptr goes by; or NULL */
};

bool contents_of(struct arena *arena, struct object object, struct contents *contents);
/* contents_of, for a smart pointer, an optional and the like; false for anything else. */
bool contents_of_holder(struct arena *arena, struct object object, struct contents *contents);
/* What is held, as an object that is unavailable at hits where there is none. */
struct object contents_held(struct arena *arena, const struct contents *contents);
/* Goes through smart pointers and other holders to the first thing that is none. */
struct object contents_innermost(struct arena *arena, struct object object);
/* What arithmetic goes by: the address of a smart pointer that can be null, else the number that it holds. Any other
 * object stays as it is. */
struct object contents_as_number(struct arena *arena, struct object object);
/* The type of a value that is nowhere in memory, and has nothing but these contents. */
const struct type *type_of_contents(struct arena *arena, const char *name, const struct contents *contents);
