#include "output/pictures/losses.h"

/* A run reports at most 50 in a second, so these last for twenty minutes of nothing but losses. */
enum { MOST_LOSSES = 1 << 16 };

void losses_add(struct arena *arena, loss_list *losses, uint64_t ns, uint64_t count)
{
	size_t known = losses->count;
	if (known && (known == MOST_LOSSES || ns <= losses->items[known - 1].ns))
		losses->items[known - 1].lost_so_far += count;
	else
		PUSH(arena, losses, { ns, losses_sum(losses, known) + count });
}
