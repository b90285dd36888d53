#include "dwarf/source_frames.h"

/* The texts are copies, and so outlive a change to the file. */
frame_list source_frames(struct arena *arena, const struct instance *copy, struct source_position position)
{
	frame_list frames = { 0 };
	for (; copy && copy->parent; copy = copy->parent) {
		if (copy->is_piece)
			continue;
		PUSH(arena, &frames,
		     { .symbol = arena_strdup(arena, instance_name(arena, copy)),
		       .file = arena_strdup(arena, position.file),
		       .line = position.line,
		       .inlined = true });
		position = instance_called_from(copy);
	}
	PUSH(arena, &frames, { .file = arena_strdup(arena, position.file), .line = position.line });
	return frames;
}
