#include "output/pictures/nesting.h"

enum { MOST_CALLS = 1 << 20, FIRST_CAPACITY = 16 };

struct interval {
	uint64_t start, end;
};

/* The calls become one, so that an open call which began among them is taken to overlap. */
static void forget_details(struct nesting *nesting)
{
	nesting->capacity = 0;
	for (struct outermost_calls *thread = nesting->threads; thread < nesting->threads + NESTING_THREADS; thread++) {
		if (!thread->count)
			continue;
		thread->items[0].end = thread->items[thread->count - 1].end;
		thread->items = xresize(thread->items, sizeof(*thread->items));
		thread->count = thread->capacity = 1;
	}
}

static void make_room(struct nesting *nesting, struct outermost_calls *thread)
{
	if (nesting->capacity >= MOST_CALLS)
		forget_details(nesting);
	size_t more = MAX(thread->capacity, FIRST_CAPACITY);
	nesting->capacity += more;
	thread->capacity += more;
	thread->items = xresize(thread->items, thread->capacity * sizeof(*thread->items));
}

bool nesting_add(struct nesting *nesting, int32_t tid, uint64_t start, uint64_t end)
{
	struct outermost_calls *thread = &nesting->threads[(uint32_t)tid % NESTING_THREADS];
	if (thread->count && thread->items[thread->count - 1].end > end)
		return false; /* a recording that is out of order */
	/* The calls that began before this one stay; the others lie within it. */
	size_t earlier = start ? COUNT_UP_TO(thread, start - 1) : 0;
	if (earlier && thread->items[earlier - 1].end > start)
		return false;
	thread->count = earlier;
	if (thread->count == thread->capacity)
		make_room(nesting, thread);
	thread->items[thread->count++] = (struct interval){ start, end };
	return true;
}

void nesting_free(struct nesting *nesting)
{
	for (size_t i = 0; i < NESTING_THREADS; i++)
		free(nesting->threads[i].items);
}
