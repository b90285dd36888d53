#include "dwarf/code/unwritten.h"

#include "dwarf/code/frame.h"

struct slot {
	struct routine *routine;
	int64_t start, end;
};

/* Taking its address counts, since that is how a large one is cleared, copied or returned into. */
static enum way_verdict judge(void *context, const struct instruction *at)
{
	const struct slot *slot = context;
	int64_t offset;
	if ((at->writes_memory || !at->reads_memory) && frame_offset_of_operand(slot->routine, at, &offset) &&
	    offset < slot->end && slot->start < offset + at->memory_size)
		return WAY_ENDS;
	return code_starts_at(slot->routine, at) ? WAY_IS_FOUND : WAY_GOES_ON;
}

bool slot_may_be_unwritten(struct routine *routine, uint64_t address, int64_t offset, uint64_t size)
{
	struct slot slot = { routine, offset, offset + (int64_t)size };
	const struct instruction *here = code_at(routine_code(routine), address);
	int64_t key[] = { slot.start, slot.end };
	struct map *answers = MAP_ENTER(&routine->image->arena, &routine->unwritten, KEY(key), struct map);
	return size &&
	       (!here || code_starts_at(routine, here) || code_search_back(routine, address, answers, judge, &slot));
}
