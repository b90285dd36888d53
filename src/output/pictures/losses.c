#include "output/pictures/losses.h"

/* A run reports at most 50 in a second, so these last for twenty minutes of nothing but losses. */
enum { MOST_LOSSES = 1 << 16 };

void losses_add(struct arena *arena, loss_list *losses, uint64_t ns, uint64_t count)
{
	struct known_loss *last = losses->count ? &losses->items[losses->count - 1] : NULL;
	if (last && (losses->count == MOST_LOSSES || ns <= last->ns))
		last->lost_so_far += count;
	else
		PUSH(arena, losses, { ns, losses_sum(losses, losses->count) + count });
}
