/* Who calls a routine, and whom it calls. */
#pragma once

#include "dwarf/code/code.h"

struct call_site {
	struct routine *caller;
	const struct instruction *call;
};

typedef VEC(struct call_site) call_site_list;

/* The direct calls from within its own image; at most `limit` of them. */
call_site_list routine_callers(struct arena *arena, struct routine *routine, size_t limit);
/* Whether its image has a pointer to it, so that there may be callers which no compiler saw. */
bool routine_address_is_taken(struct routine *routine);
/* All the addresses of code that it seems to have a pointer to; sorted, with repeats. */
const address_list *image_taken_addresses(struct image *image);
/* Whatever looks like a store of a word to a fixed address, by target. Only decoding can tell which are. */
reference_list image_stores_to_globals(struct arena *arena, struct image *image);
/* The symbol that a call, or a jump out of the routine, goes to, even by way of the PLT or the GOT; else NULL. */
const char *callee_name(struct routine *caller, const struct instruction *call);
/* Whether that is the symbol, which may also be an IFUNC of the caller's own file. */
bool callee_is(struct routine *caller, const struct instruction *call, const char *name);
/* Whether the register may hold something else after the call. */
bool call_may_change(struct routine *caller, const struct instruction *call, unsigned number);
