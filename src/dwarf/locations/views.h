/* gcc's location views, which order what happens between two instructions. libdw does not read them. */
#pragma once

#include "dwarf/routine.h"
#include "image/cursor.h"

/* An address, and a place among the rows that it has. */
struct view {
	uint64_t address;
	unsigned number;
};

struct views {
	bool are_declared;
	struct cursor numbers; /* has_overrun if they cannot be read */
	struct view last;      /* as the list has it */
	bool last_is_past_padding;
};

/* Those of the variable's location list: one for the start of each entry, and one for its end. */
struct views views_of(Dwarf_Die *variable);
/* The next one, which the list gives this address. `routine` may be NULL. */
struct view views_next(struct views *views, struct routine *routine, uint64_t address);

static inline bool view_is_before(struct view left, struct view right)
{
	return left.address < right.address || (left.address == right.address && left.number < right.number);
}
