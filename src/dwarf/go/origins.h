/* Which instructions may have computed the value that is in a register or a slot of a Go routine. */
#pragma once

#include "dwarf/points/point.h"

struct go_origin {
	const struct instruction *instruction; /* never a mere copy; NULL if the routine was entered with the value */
	unsigned passed_line; /* the last of the watched lines to start between it and the point; or 0 */
};

struct go_origins {
	VEC(struct go_origin) all;
	bool is_lost; /* not every way could be followed */
};

/* A slot is from REGISTER_CFA. `watched` are lines of the point's instance. */
struct go_origins go_origins_of(struct arena *arena, const struct point *point, const struct location *place,
                                const number_list *watched);
