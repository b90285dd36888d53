/*
 * Go unrolls no loop, and marks an instruction of nearly every statement. The others say little, since a spill or a
 * reload has the line of the value that it moves. So only marked instructions are waypoints, with one correction: a
 * mark may be on a jump that other ways into the line pass by.
 *
 *     a:  jmp  c         line 7, marked
 *     b:  jmp  c         line 7
 *     c:  mov  ...       line 7              the mark belongs here
 *
 * Seen with Go 1.19 to 1.26: go_lines.go.
 */
#include "dwarf/go/lines.h"

#include "dwarf/code/calls.h"
#include "dwarf/die.h"
#include "dwarf/points/unmarked.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

enum { LONGEST_CHAIN = 8 };

static bool is_marked(struct routine *routine, const struct instruction *at)
{
	const struct row *row = routine_row_at(routine, at->address);
	return row && row->address == at->address && row->is_statement;
}

/* Where a jump or a nop leads, if that is on the same line; else NULL. */
static const struct instruction *hands_on_to(struct routine *routine, const struct instruction *at)
{
	const struct code *code = routine_code(routine);
	const struct instruction *next = at->flow == FLOW_JUMP ? code_at(code, at->target)
	                                 : at->does_nothing    ? code_next(code, at)
	                                                       : NULL;
	bool stays = next && next != at && rows_start_alike(routine, at->address, next->address) &&
	             instance_at(routine, at->address) == instance_at(routine, next->address);
	return stays ? next : NULL;
}

static bool has_mark(struct routine *routine, const struct instruction *at, unsigned depth)
{
	const struct code *code = routine_code(routine);
	if (is_marked(routine, at) || depth == LONGEST_CHAIN)
		return is_marked(routine, at);
	const struct instruction *previous = code_previous(code, at);
	if (previous && hands_on_to(routine, previous) == at && has_mark(routine, previous, depth + 1))
		return true;
	jump_span jumps = code_jumps_to(code, at->address);
	FOR_EACH(jump, &jumps)
		if (hands_on_to(routine, jump->from) == at && has_mark(routine, jump->from, depth + 1))
			return true;
	return false;
}

static bool starts_no_statement(const struct instance *copy, const struct waypoint *waypoint)
{
	return hands_on_to(copy->routine, waypoint->instruction) || !has_mark(copy->routine, waypoint->instruction, 0);
}

static bool has_point_at(const point_list *points, uint64_t address)
{
	FOR_EACH(point, points)
		if (point->address == address)
			return true;
	return false;
}

/*
 * The code that closes `for cond {` is on that line, and only resumes it. So it must not be a bypass of the test that
 * it leads to: each resumption leaves the region, and the points are found anew.
 */
static point_list entries_without_resumptions(struct arena *arena, struct region *region)
{
	for (;;) {
		point_list all = flow_entries(arena, region), kept = all;
		kept.items = arena_copy(arena, all.items, all.count * sizeof(*all.items));
		points_drop_resumptions(region->copy->routine, &kept);
		if (kept.count == all.count || !all.items[0].line)
			return kept;
		KEEP_IF(member, &region->members,
		        !has_point_at(&all, member->point.address) || has_point_at(&kept, member->point.address));
	}
}

void go_add_points(struct arena *arena, const struct region *region, point_list *points)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct region marked = { .copy = region->copy, .waypoints = region->waypoints, .ignores = starts_no_statement };
	FOR_EACH(member, &region->members)
		if (!starts_no_statement(region->copy, &region->waypoints->items[member->index]))
			PUSH(&scratch, &marked.members, *member);
	point_list entries = entries_without_resumptions(arena, &marked);
	bool has_no_mark = !entries.count;
	if (has_no_mark) {
		entries = flow_entries(arena, region);
		points_drop_resumptions(region->copy->routine, &entries);
	}
	FOR_EACH(point, &entries) {
		point->count_unsure |= has_no_mark || (!point->line && point != entries.items);
		PUSH(arena, points, *point);
	}
}

bool go_is_wrapper(struct routine *routine)
{
	return routine_is_go(routine) && dwarf_hasattr(&routine->self.die, DW_AT_trampoline);
}

bool go_enters_long_literal(const struct point *point)
{
	const struct instance *instance = point->instance;
	if (!point->is_entry || !routine_is_go(instance->routine))
		return false;
	struct source_position declared = instance_declared(instance);
	FOR_EACH(row, &routine_rows(instance->routine)->all)
		if (row->position.file == declared.file && row->position.line > declared.line &&
		    instance_at(instance->routine, row->address) == instance)
			return true;
	return false;
}

/* Whether a call on it may be skipped or repeated while the line runs once. */
static bool has_own_control(const char *text)
{
	static const char *const signs[] = { "&&", "||", "for ", "case ", "else", ";" };
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (strstr(text, signs[i]))
			return true;
	return strchr(text, '{') && strchr(text, '}') && strstr(text, "if ");
}

/* Go neither copies nor merges calls. Those into the runtime are the compiler's, and may be on a rare path. */
bool go_point_is_anchored(const struct point *point, const char *file, unsigned line)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const char *text = source_line(routine->image, file, line);
	if (point->bypasses.count || point->line_has_run || !text || !strchr(text, '(') || has_own_control(text))
		return false;
	for (const struct instruction *at = code_at(code, point->address); at; at = code_next_in_run(code, at)) {
		const char *callee = at->flow == FLOW_CALL ? callee_name(routine, at) : NULL;
		if (at->flow == FLOW_CALL)
			return instance_at(routine, at->address) == point->instance &&
			       instance_line_at(point->instance, at->address) == line &&
			       !(callee && starts_with(callee, "runtime."));
	}
	return false;
}
