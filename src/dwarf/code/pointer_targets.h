/* The functions of its own image that a jump through a pointer is likely to go to. It may go elsewhere too. */
#pragma once

#include "dwarf/code/code.h"

/* What is worked out once for an image, on first use. */
struct pointer_index {
	struct arena *arena;
	bool has_stores, has_signatures;
	reference_list stores;   /* to fixed addresses, by target */
	struct map by_signature; /* to an address_list of the functions whose address is taken */
};

/* Their entries, sorted. The debug info of `typed` says which signatures fit. */
address_list pointer_targets(struct arena *arena, struct pointer_index *index, struct routine *routine,
                             const struct instruction *jump, struct routine *typed);
