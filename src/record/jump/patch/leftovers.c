#include "record/jump/patch/leftovers.h"

#include "record/inferior/memory.h"
#include "record/jump/patch/jumps.h"

/* The list is the program's to change, but all that it can cause is a write to the program's own memory. */
static void remove_listed(const struct tracer *tracer, struct space *space, uint64_t start, uint64_t end)
{
	struct patched_space *patched = patched_space_of(space);
	struct patch_list list;
	if (!space_read(space, start, &list, sizeof(list)) ||
	    memcmp(list.magic, PATCH_LIST_MAGIC, sizeof(list.magic)) != 0 ||
	    list.count > (end - start) / sizeof(struct patch))
		return;
	AUTO_FREE struct patch *patches = xalloc(list.count * sizeof(*patches) + 1);
	if (!space_read(space, start + sizeof(list), patches, list.count * sizeof(*patches)))
		return;
	for (const struct patch *patch = patches; patch < patches + list.count; patch++) {
		bool is_island = patch > patches && patch[-1].size == SHORT_JUMP_SIZE;
		if (!is_island)
			PUSH(&patched->arena, &patched->old_exits, patch->end);
		if (patch->size <= LONG_JUMP_SIZE && patch_undo(space, patch) && is_island)
			threads_move(tracer, space, patch->address, patch[-1].address);
	}
}

void leftovers_remove(const struct tracer *tracer, struct space *space, const maps_lines *lines)
{
	struct patched_space *patched = patched_space_of(space);
	FOR_EACH(line, lines)
		if (same_text(line->path, "/memfd:" AREA_NAME))
			PUSH(&patched->arena, &patched->old_areas,
			     { line->mapping.start, line->mapping.end - line->mapping.start });
	FOR_EACH(line, lines) {
		if (!patched->old_areas.count || !line->mapping.executable || line->writable || *line->path)
			continue;
		/* The kernel joins such mappings where they touch. */
		for (uint64_t at = line->mapping.start; at < line->mapping.end; at += page_bytes())
			remove_listed(tracer, space, at, line->mapping.end);
	}
}
