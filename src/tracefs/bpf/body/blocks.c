#include "tracefs/bpf/body/blocks.h"

/* A block spans two pages at most. A gap is padding, and no member that was not asked for: that might be a device's. */
enum { LARGEST_BLOCK = 2048, LARGEST_GAP = 7, FEWEST_LOADS = 3 };

struct candidate {
	unsigned stops_before; /* nothing may be read ahead of a condition that it comes after */
	step_id id;
	const struct access *load;
};

static int compare_bases(const struct candidate *a, const struct candidate *b)
{
	int order = compare_u64(a->stops_before, b->stops_before);
	order = order ? order : compare_u64(a->load->base, b->load->base);
	return order ? order : compare_u64(a->load->space, b->load->space);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_bases(a, b);
	return order ? order : (a->load->offset > b->load->offset) - (a->load->offset < b->load->offset);
}

static bool try_to_extend(struct access *block, const struct access *load)
{
	uint64_t distance = (uint64_t)load->offset - (uint64_t)block->offset;
	if (distance > block->size + LARGEST_GAP || distance + load->size > LARGEST_BLOCK)
		return false;
	block->size = MAX(block->size, distance + load->size);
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
		       try_to_extend(&block.access, loads[end].load);
		     end++)
			served += !homes[loads[end].id].is_needed;
		struct load_block *kept = served >= FEWEST_LOADS ? arena_copy(arena, &block, sizeof(block)) : NULL;
		for (size_t i = first; i < end; i++)
			blocks[loads[i].id] = homes[loads[i].id].is_needed ? NULL : kept;
	}
	return blocks;
}
