/*
 * The sorted array is read as a balanced tree: the middle of each part is that part's root. A root's `reach` is the
 * greatest `last` in its part, so a search leaves out the parts that end too early.
 */
#include "base/intervals.h"

static uint64_t set_reach(struct interval_node *part, size_t count)
{
	if (count == 0)
		return 0;
	struct interval_node *root = &part[count / 2];
	uint64_t left = set_reach(part, count / 2), right = set_reach(root + 1, (count - 1) / 2);
	root->reach = MAX(left, right);
	root->reach = MAX(root->reach, root->last);
	return root->reach;
}

void intervals_sort(struct intervals *intervals)
{
	SORT(&intervals->all, compare_leading_u64);
	set_reach(intervals->all.items, intervals->all.count);
}

struct search {
	struct arena *arena;
	uint64_t first, last;
	number_list *values;
};

static void search_part(const struct search *search, const struct interval_node *part, size_t count)
{
	if (count == 0 || part[count / 2].reach < search->first)
		return;
	const struct interval_node *root = &part[count / 2];
	search_part(search, part, count / 2);
	if (root->first > search->last)
		return;
	if (root->last >= search->first)
		PUSH(search->arena, search->values, root->value);
	search_part(search, root + 1, (count - 1) / 2);
}

void intervals_find(struct arena *arena, const struct intervals *intervals, uint64_t first, uint64_t last,
                    number_list *values)
{
	search_part(&(struct search){ arena, first, last, values }, intervals->all.items, intervals->all.count);
}
