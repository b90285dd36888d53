/* The names that a tracepoint's format gives to the values of a field, with __print_symbolic or __print_flags. */
#pragma once

#include "value/view/view.h"

struct field_names {
	bool are_flags;
	VEC(struct enumerator)
	names; /* in the kernel's order, in which a flag of several bits comes before its parts */
};

/* Its data is a struct field_names, and its one part the number. */
extern const struct renderer field_names_renderer;
