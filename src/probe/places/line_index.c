#include "probe/places/line_index.h"

#include "dwarf/optimised.h"
#include "dwarf/rows.h"

static struct line_entry *mention(struct arena *arena, struct line_index *index, uint64_t line, struct routine *routine)
{
	struct line_entry *entry = MAP_ENTER(arena, &index->entries, KEY(line), struct line_entry);
	if (!entry->routines.count || entry->routines.items[entry->routines.count - 1] != routine)
		PUSH(arena, &entry->routines, routine);
	return entry;
}

struct line_index line_index_build(struct arena *arena, const char *file, const routine_list *routines)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct line_index index = { 0 };
	struct map decl_lines = { 0 };
	FOR_EACH(routine, routines) {
		FOR_EACH(row, &routine_rows(*routine)->all) {
			if (row->position.file != file)
				continue;
			struct line_entry *entry = mention(arena, &index, row->position.line, *routine);
			PUSH(arena, &entry->code, { *routine, row->address });
		}
		FOR_EACH(copy, &routine_with_instances(*routine)->instances) {
			struct source_position declared = instance_declared(*copy);
			struct line_entry *entry = mention(arena, &index, declared.line, *routine);
			PUSH(arena, &entry->declared, *copy);
			mention(arena, &index, instance_called_from(*copy).line, *routine);
			if (declared.file != file || !((*copy)->parent || routine_is_optimised(*routine)))
				continue;
			size_t rank = index.decl_lines.count;
			if (map_add(&scratch, &decl_lines, KEY(declared.line)))
				PUSH(arena, &index.decl_lines, { declared.line, rank });
		}
	}
	SORT(&index.decl_lines, compare_leading_u64);
	return index;
}

const struct line_entry *line_index_find(const struct line_index *index, uint64_t line)
{
	static const struct line_entry empty;
	const struct line_entry *entry = map_find(&index->entries, KEY(line));
	return entry ? entry : &empty;
}
