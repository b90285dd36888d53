#include "tracefs/bpf/body/blocks.h"

/* A block spans two pages at most. A gap is padding, and no member that was not asked for: that might be a device's. */
enum { LARGEST_BLOCK = 2048, LARGEST_GAP = 7, FEWEST_LOADS = 3 };

struct candidate {
	unsigned stops_before; /* nothing may be read ahead of a condition that it comes after */
	step_id id;
	const struct access *load;
};

static bool is_of_element(const struct guard *guard)
{
	return guard && guard->kind == GUARD_LONGER;
}

/* The guards of one array's elements count as equal. */
static int compare_guards(const struct guard *a, const struct guard *b)
{
	int order = compare_u64(is_of_element(a), is_of_element(b));
	if (order || !is_of_element(a))
		return order ? order : compare_u64((uintptr_t)a, (uintptr_t)b);
	order = compare_u64(a->step, b->step);
	order = order ? order : compare_u64(a->stride, b->stride);
	return order ? order : compare_u64((uintptr_t)a->outer, (uintptr_t)b->outer);
}

static int compare_bases(const struct candidate *a, const struct candidate *b)
{
	int order = compare_u64(a->stops_before, b->stops_before);
	order = order ? order : compare_u64(a->load->base, b->load->base);
	order = order ? order : compare_guards(a->load->guard, b->load->guard);
	return order ? order : compare_u64(a->load->space, b->load->space);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_bases(a, b);
	return order ? order : (a->load->offset > b->load->offset) - (a->load->offset < b->load->offset);
}

/* The copy takes `first_size` bytes, and a stride for each further element. The load's own element must bring it in. */
static bool try_to_add_element(struct load_block *block, const struct guard *guard, uint64_t end)
{
	if (guard->index < block->access.guard->index)
		return false;
	uint64_t later = guard->index - block->access.guard->index;
	if (!later)
		block->first_size = MAX(block->first_size, end);
	else if (guard->stride > LARGEST_BLOCK || end > block->first_size + later * guard->stride)
		return false;
	block->more_elements = MAX(block->more_elements, later);
	return true;
}

static bool try_to_extend(struct load_block *block, const struct access *load)
{
	uint64_t distance = (uint64_t)load->offset - (uint64_t)block->access.offset, end = distance + load->size;
	if (distance > block->access.size + LARGEST_GAP || end > LARGEST_BLOCK)
		return false;
	if (is_of_element(load->guard) && !try_to_add_element(block, load->guard, end))
		return false;
	block->access.size = MAX(block->access.size, end);
	return true;
}

struct load_block **blocks_find(struct arena *arena, const struct capture *capture, const struct step_home *homes)
{
	struct load_block **blocks = xalloc((capture->last + 1) * sizeof(struct load_block *));
	AUTO_FREE struct candidate *loads = xalloc((capture->last + 1) * sizeof(*loads));
	size_t count = 0;
	unsigned stops = 0;
	for (step_id id = 1; id <= capture->last; id++) {
		stops += capture->steps[id].kind == STEP_STOP_UNLESS;
		if (capture->steps[id].kind == STEP_LOAD && homes[id].is_run)
			loads[count++] = (struct candidate){ stops, id, &capture->steps[id].load };
	}
	sort_items(loads, count, sizeof(*loads), compare_candidates);

	for (size_t first = 0, end = 0; first < count; first = end) {
		struct load_block block = { .access = *loads[first].load };
		size_t served = 0;
		for (; end < count && !compare_bases(&loads[first], &loads[end]) &&
		       try_to_extend(&block, loads[end].load);
		     end++)
			served += !homes[loads[end].id].is_needed;
		struct load_block *kept = served >= FEWEST_LOADS ? arena_copy(arena, &block, sizeof(block)) : NULL;
		for (size_t i = first; i < end; i++)
			blocks[loads[i].id] = homes[loads[i].id].is_needed ? NULL : kept;
	}
	return blocks;
}
