/* When records were lost, for the pictures that are drawn at the end. A zeroed list is empty. */
#pragma once

#include "base/arena.h"

struct known_loss {
	uint64_t ns;
	uint64_t lost_so_far; /* with this one */
};

typedef VEC(struct known_loss) loss_list;

/* Past a bound, it counts as part of the loss before. */
void losses_add(struct arena *arena, loss_list *losses, uint64_t ns, uint64_t count);

/* How many records the first `count` losses have. */
static inline uint64_t losses_sum(const loss_list *losses, size_t count)
{
	return count ? losses->items[count - 1].lost_so_far : 0;
}
