/* What Go's source says about where a variable gets its values. */
#pragma once

#include "dwarf/points/scope.h"
#include "value/type.h"

struct go_assignments {
	bool is_reassigned;                 /* anywhere, as a result is by `return`; if not, the lists are empty */
	unsigned declared, declaration_end; /* lines */
	number_list reaching;               /* the lines whose value it may have when the point's line starts */
	number_list certain;  /* those of them that assign each time that they run, as a loop's header does not */
	number_list twice;    /* those of them that both start and step it: for i := 0; i < n; i++ */
	bool is_stepped_here; /* by the header of a loop, which is the point's line */
};

/* False if the source is not at hand. */
bool go_assignments_at(struct arena *arena, const struct point *point, const struct variable *variable,
                       const struct type *type, struct go_assignments *found);
