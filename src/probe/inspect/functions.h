/* The functions and SDT probes of an image, as `funcs` lists them. */
#pragma once

#include "probe/places/places.h"
#include "probe/planner.h"

/* One source function with all its copies, or one SDT probe with all its sites. */
struct listed_function {
	const char *name;
	struct source_position declared;
	size_t copies, inlined; /* `copies` are those that are not inlined */
	bool is_ifunc;
	const struct sdt_note *sdt;       /* the first site's, or NULL */
	const struct instance *instance;  /* the first copy; NULL for an SDT probe or an event */
	const struct traced_event *event; /* or NULL */
};

typedef VEC(struct listed_function) listed_functions;

struct declaration {
	const char *name; /* may be NULL */
	const struct type *type;
};

struct prototype {
	bool is_known, is_variadic;
	const struct type *result; /* NULL for an SDT probe */
	VEC(struct declaration) parameters;
	string_list further_results; /* their types, in Go */
};

/* By name. `pattern` is FUNC[@FILE] or sdt_PROVIDER:NAME, with globs. It is an error if nothing matches. */
struct error *inspect_functions(struct arena *arena, struct image *image, const char *pattern,
                                listed_functions *functions);
/* The same for GROUP:EVENT. */
struct error *inspect_events(struct planner *planner, const char *pattern, listed_functions *functions);
/* From DWARF, else BTF, or an SDT note. */
struct prototype inspect_prototype(struct arena *arena, struct image *image, const struct listed_function *function);
