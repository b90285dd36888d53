/*
 * Where control can enter code other than from the instruction before. A jump may cover such a place only with its
 * first byte. Wherever there is a doubt, the answer is yes.
 */
#pragma once

#include "dwarf/code/code.h"

/* What the whole file says: symbols, far jumps and calls, addresses in code and data, jump tables, landing pads. */
struct far_entries {
	uint64_t start, size; /* of its code */
	uint8_t *bits;
	bool is_whole;
	/* In code that is not position-independent. Most are false, so each is checked once it is in the way. */
	VEC(struct reference) constants; /* by target */
	struct arena *arena;
};

struct far_entries far_entries_find(struct arena *arena, struct image *image);

/* One routine. */
struct ways_in {
	const struct far_entries *far;
	struct routine *routine;
	const struct code *code;
	address_list near; /* from the short jumps of its own and of its neighbours; sorted */
	/* Any instruction may be entered: it, or assembly near it, has a jump whose targets are not known. */
	bool is_opaque;
};

struct ways_in ways_in_find(struct arena *arena, const struct far_entries *far, struct routine *routine);
/* Whether some known way leads to an address from `start` up to `end`. */
bool ways_in_lead_between(const struct ways_in *ways, uint64_t start, uint64_t end);
/* Whether the instruction can be reached only from the one before. */
bool ways_in_only_falls_into(const struct ways_in *ways, const struct instruction *instruction);
/* It opens the debug info only if there is no other way to know. NULL if no function has the address. */
struct routine *routine_around(struct arena *arena, struct image *image, uint64_t address, bool wants_debug_info);
