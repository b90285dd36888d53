#include "dwarf/points/waypoints.h"

#include "dwarf/optimised.h"
#include "dwarf/points/marker.h"

/* Each part is made on first use, so that a line costs only as much as it has code. */
struct waypoint_index {
	bool has_markers, has_instructions, has_lines;
	waypoint_list markers, instructions;
	bool *has_statement_markers; /* for each instance */
	struct map lines;            /* from a file and a line to line_in_copies */
};

static struct waypoint_index *index_of(struct routine *routine)
{
	if (!routine->waypoints)
		routine->waypoints = ARENA_NEW(&routine->image->arena, struct waypoint_index);
	return routine->waypoints;
}

struct waypoint waypoint_of_row(const struct row *row, const struct instruction *instruction,
                                const struct instance *owner)
{
	struct label_position label = marker_label_position(owner->routine, instruction);
	return (struct waypoint){ .address = row->address,
		                  .instruction = instruction,
		                  .row = row,
		                  .instance = owner,
		                  .view = row->view,
		                  .before_label = row->view < label.view,
		                  .count_unsure = row->view >= label.unsure_from && row->view < label.unsure_to };
}

const waypoint_list *routine_marker_waypoints(struct routine *routine)
{
	struct waypoint_index *index = index_of(routine);
	struct arena *arena = &routine->image->arena;
	const struct routine_rows *rows = routine_rows(routine);
	if (index->has_markers || !rows->marks_statements)
		return &index->markers;
	index->has_markers = true;
	index->has_statement_markers = ARENA_ARRAY(arena, bool, routine_with_instances(routine)->instances.count);
	FOR_EACH(row, &rows->all) {
		const struct instruction *instruction = code_at(routine_code(routine), row->address);
		if (!row->is_statement || !instruction)
			continue;
		struct marker_owner owner = marker_owner(routine, row);
		struct waypoint waypoint = waypoint_of_row(row, instruction, owner.instance);
		waypoint.instance_unsure = owner.unsure;
		PUSH(arena, &index->markers, waypoint);
		index->has_statement_markers[owner.instance->index] |= !marker_enters(row, owner.instance);
	}
	return &index->markers;
}

bool instance_has_statement_markers(const struct instance *copy)
{
	return !copy->parent || (routine_marker_waypoints(copy->routine)->count &&
	                         index_of(copy->routine)->has_statement_markers[copy->index]);
}

const waypoint_list *routine_instruction_waypoints(struct routine *routine)
{
	struct waypoint_index *index = index_of(routine);
	if (index->has_instructions)
		return &index->instructions;
	const struct code *code = routine_code(routine);
	index->has_instructions = true;
	index->instructions.items = ARENA_ARRAY(&routine->image->arena, struct waypoint, code->instructions.count);
	FOR_EACH(instruction, &code->instructions)
		index->instructions.items[index->instructions.count++] =
			(struct waypoint){ .address = instruction->address,
			                   .instruction = instruction,
			                   .row = routine_row_at(routine, instruction->address),
			                   .instance = instance_at(routine, instruction->address),
			                   .view = VIEW_LAST };
	return &index->instructions;
}

bool waypoint_is_hoisted(const struct waypoint *waypoint)
{
	struct routine *routine = waypoint->instance->routine;
	bool is_marker = waypoint->view != VIEW_LAST;
	return waypoint->instruction->takes_page && !is_marker && routine_is_optimised(routine) &&
	       !routine_is_go(routine);
}

bool waypoint_has_line(const struct waypoint *waypoint)
{
	const struct row *row = waypoint->row;
	bool is_padding = row && waypoint->instruction->does_nothing && row->address != waypoint->address;
	return row && row->position.line && !is_padding && !waypoint_is_hoisted(waypoint);
}

struct point waypoint_point(const struct waypoint *waypoint)
{
	return (struct point){ .instance = waypoint->instance,
		               .address = waypoint->address,
		               .view = waypoint->view,
		               .instance_unsure = waypoint->instance_unsure,
		               .count_unsure = waypoint->count_unsure };
}

struct line_indexer {
	struct arena *arena;
	struct waypoint_index *index;
	struct arena *scratch;
	struct map entered;           /* from a file, a line and a copy to its struct line_in_copy */
	VEC(line_in_copies *) shared; /* the lines that several copies have */
};

static struct line_in_copy *enter_line(struct line_indexer *indexer, const struct instance *copy,
                                       struct source_position position)
{
	uint64_t line_key[] = { (uintptr_t)position.file, position.line };
	uint64_t copy_key[] = { (uintptr_t)position.file, position.line, copy->index };
	struct line_in_copy **entry =
		MAP_ENTER(indexer->scratch, &indexer->entered, KEY(copy_key), struct line_in_copy *);
	if (*entry)
		return *entry;
	*entry = ARENA_NEW(indexer->arena, struct line_in_copy);
	(*entry)->copy = copy;
	line_in_copies *copies = MAP_ENTER(indexer->arena, &indexer->index->lines, KEY(line_key), line_in_copies);
	PUSH(indexer->arena, copies, *entry);
	if (copies->count == 2)
		PUSH(indexer->scratch, &indexer->shared, copies);
	return *entry;
}

/* To each copy around it, an inlined instruction is on the line of the call. */
static void enter_instruction(struct line_indexer *indexer, const struct waypoint *waypoint, size_t number)
{
	struct source_position position = waypoint->row->position;
	for (const struct instance *copy = waypoint->instance; copy; copy = copy->parent) {
		struct line_in_copy *line = enter_line(indexer, copy, position);
		PUSH(indexer->arena, &line->instructions, number);
		position = instance_called_from(copy);
	}
}

static int compare_copies(const void *left, const void *right)
{
	const struct line_in_copy *const *a = left, *const *b = right;
	return compare_u64((*a)->copy->index, (*b)->copy->index);
}

static void index_lines(struct routine *routine, struct waypoint_index *index)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct line_indexer indexer = { .arena = &routine->image->arena, .index = index, .scratch = &scratch };
	bool needs_instructions = !routine_rows(routine)->marks_statements;
	FOR_EACH(copy, &routine_with_instances(routine)->instances) {
		enter_line(&indexer, *copy, instance_declared(*copy));
		needs_instructions |= !instance_has_statement_markers(*copy);
	}
	const waypoint_list *markers = routine_marker_waypoints(routine);
	for (size_t i = 0; i < markers->count; i++) {
		struct line_in_copy *line =
			enter_line(&indexer, markers->items[i].instance, markers->items[i].row->position);
		PUSH(indexer.arena, &line->markers, i);
	}
	const waypoint_list *instructions = needs_instructions ? routine_instruction_waypoints(routine) : NULL;
	for (size_t i = 0; instructions && i < instructions->count; i++)
		if (waypoint_has_line(&instructions->items[i]))
			enter_instruction(&indexer, &instructions->items[i], i);
	FOR_EACH(copies, &indexer.shared)
		SORT(*copies, compare_copies);
}

line_in_copies routine_line_in_copies(struct routine *routine, const char *file, unsigned line)
{
	struct waypoint_index *index = index_of(routine);
	if (!index->has_lines)
		index_lines(routine, index);
	index->has_lines = true;
	uint64_t key[] = { (uintptr_t)file, line };
	const line_in_copies *copies = map_find(&index->lines, KEY(key));
	return copies ? *copies : (line_in_copies){ 0 };
}
