/* Finding every copy of the functions that a name means. */
#pragma once

#include "base/text.h"
#include "dwarf/names/name_match.h"
#include "dwarf/routine.h"

struct function_query {
	const char *name;
	const char *file; /* where it is declared, or NULL */
	bool in_any_namespace;
	bool skips_inlined;
	bool with_pieces; /* which have lines of the function, though they are no calls */
	bool with_polls;  /* the functions that hold the bodies of async fns, under those fns' names */
};

struct function_copy {
	const struct instance *instance;
	const char *name; /* the one that matched, which may be an alias */
	enum name_match match;
	bool is_poll;
	bool by_ifunc;
	bool by_symbol;              /* else the debug info itself gives it that name */
	const struct symbol *symbol; /* that has the name, unless that is an IFUNC's; or NULL */
	const char *folded_with; /* another function that the query means too, and that has this one's code; or NULL */
};

typedef VEC(struct function_copy) copy_list;

/* By address. */
copy_list functions_find(struct arena *arena, struct image *image, const struct function_query *query);
/* For Go without debug info: those that the query means, and that have inlined copies, which cannot be found. */
string_list functions_inlined_unseen(struct arena *arena, struct image *image, const struct function_query *query,
                                     enum name_match at_least);
void functions_offer_names(struct arena *arena, struct image *image, struct nearest *nearest);
