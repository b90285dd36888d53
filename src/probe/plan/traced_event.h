/* An event that the kernel has already: a tracepoint, or another tool's probe. */
#pragma once

#include "base/error.h"
#include "value/view/field_names.h"

struct event_field {
	const char *name;
	const char *type; /* as the format spells it */
	unsigned offset, size;
	unsigned element_size; /* of an array or a string; else 0 */
	bool is_signed, is_text;
	/* Its four bytes say where the data is, and how long: from the record's start, or else from their own end. */
	bool is_dynamic, is_relative;
	const struct field_names *names; /* or NULL */
};

struct traced_event {
	const char *name; /* GROUP:EVENT */
	uint64_t id;
	bool in_kernel;
	bool is_tracepoint; /* and no probe that a tool has defined */
	VEC(struct event_field) fields;
};

typedef VEC(struct traced_event) traced_event_list;

/* Gives those that GROUP:EVENT matches, with globs. It is an error if there are none. */
typedef struct error *event_finder(struct arena *arena, const char *pattern, traced_event_list *events);
