#include "output/html/thinning.h"

enum { STRETCH_BYTES = 32 << 10, MOST_LONGEST = 1000, MOST_LONGEST_OF_ALL = 1 << 18 };

struct series {
	number_list longest; /* durations, the shortest first */
	uint64_t least_kept;
	size_t ties_left; /* how many more of just that duration are kept */
};

static size_t longest_limit(const struct thinning *thinning)
{
	return MAX(MIN(MOST_LONGEST_OF_ALL / thinning->series.count, MOST_LONGEST), 1);
}

void thinning_count(struct thinning *thinning, uint64_t key, uint64_t duration_ns, size_t bytes)
{
	thinning->records++;
	thinning->bytes += bytes;
	struct series *series = MAP_ENTER(thinning->arena, &thinning->series_by_key, KEY(key), struct series);
	number_list *longest = &series->longest;
	if (!longest->count)
		PUSH(thinning->arena, &thinning->series, series);
	if (longest->count >= longest_limit(thinning)) {
		if (duration_ns <= longest->items[0])
			return;
		memmove(longest->items, longest->items + 1, --longest->count * sizeof(*longest->items));
	}
	size_t at = COUNT_UP_TO(longest, duration_ns);
	PUSH(thinning->arena, longest, 0);
	memmove(longest->items + at + 1, longest->items + at, (longest->count - 1 - at) * sizeof(*longest->items));
	longest->items[at] = duration_ns;
}

/* Half of the room is for the stretches, a quarter for the longest, and the rest for the calls around them. */
void thinning_decide(struct thinning *thinning)
{
	if (thinning->bytes <= TIMELINE_BYTES)
		return;
	thinning->period = thinning->bytes / (TIMELINE_BYTES / 2 / STRETCH_BYTES);
	size_t affordable = TIMELINE_BYTES / 4 / (thinning->bytes / thinning->records) / thinning->series.count;
	thinning->longest_kept = MAX(MIN(affordable, longest_limit(thinning)), 1);
	FOR_EACH(each, &thinning->series) {
		struct series *series = *each;
		size_t first = series->longest.count - MIN(thinning->longest_kept, series->longest.count);
		series->least_kept = series->longest.items[first];
		series->ties_left = COUNT_UP_TO(&series->longest, series->least_kept) - first;
	}
}

bool thinning_keeps(struct thinning *thinning, uint64_t key, uint64_t duration_ns, size_t bytes)
{
	if (!thinning->period)
		return true;
	bool is_in_stretch = thinning->bytes_passed % thinning->period < STRETCH_BYTES;
	thinning->bytes_passed += bytes;
	struct series *series = map_find(&thinning->series_by_key, KEY(key));
	bool takes_tie = duration_ns == series->least_kept && series->ties_left;
	series->ties_left -= takes_tie;
	return is_in_stretch || takes_tie || duration_ns > series->least_kept;
}
