/*
 * A line or an inlined copy may have code in many places, and must still be hit once for each time that it runs. There
 * are two kinds of evidence for where it begins:
 *
 *     Code                        Waypoints            A line's points                 An inlined copy's points
 *     gcc's, optimised            statement markers    markers that control reaches    its entry markers
 *                                                      from another line (flow.c)
 *     clang's, and all at -O0     instructions         instructions that control reaches from another line or copy,
 *                                                      corrected for scheduling and unrolling (unmarked.c)
 *
 * Markers survive in every copy of the code that unrolling and jump threading make.
 * A routine's own entry needs neither.
 */
#include "dwarf/points/point.h"

#include "dwarf/die.h"
#include "dwarf/go/lines.h"
#include "dwarf/language_rules.h"
#include "dwarf/points/anchor.h"
#include "dwarf/points/bindings.h"
#include "dwarf/points/marker.h"
#include "dwarf/points/unmarked.h"
#include "dwarf/source_text.h"

struct point point_at_address(struct routine *routine, uint64_t address)
{
	bool is_entry = address == routine->entry;
	return (struct point){ .instance = is_entry ? &routine->self : instance_at(routine, address),
		               .address = address,
		               .view = is_entry ? 0 : VIEW_LAST,
		               .is_entry = is_entry };
}

static bool is_named_entry(const struct instance *instance, const struct row *row)
{
	return instance->has_stated_entry && instance->entry == row->address && instance->entry_view == row->view;
}

/*
 * A function on one line has the statements of its body on the line of its entry marker; the column tells them apart.
 */
static bool is_further_entry(const struct instance *instance, const struct row *row)
{
	struct routine *routine = instance->routine;
	if (!marker_enters(row, instance) || !row->position.column ||
	    (row->address == routine->entry && row->view == 0) || marker_owner(routine, row).instance != instance)
		return false;
	FOR_EACH(other, &routine->instances)
		if ((*other)->parent && is_named_entry(*other, row))
			return false;
	return true;
}

/* The row that the copy's DIE names, and those that stand for the same in other copies of that code. */
static row_list entry_markers(struct arena *arena, const struct instance *instance)
{
	struct routine *routine = instance->routine;
	struct source_position declared = instance_declared(instance);
	const struct row *named =
		instance->has_stated_entry ? routine_row_at_view(routine, instance->entry, instance->entry_view) : NULL;
	row_list candidates = routine_rows_of_line(routine, declared.file, declared.line), markers = { 0 };
	FOR_EACH(row, &candidates) {
		if (named && named <= *row) {
			PUSH(arena, &markers, named);
			named = NULL;
		}
		if (!is_named_entry(instance, *row) && is_further_entry(instance, *row))
			PUSH(arena, &markers, *row);
	}
	if (named)
		PUSH(arena, &markers, named);
	return markers;
}

struct unmarked_way {
	const struct instance *instance;
	bool exists;
};

static bool look_for_marker(void *context, const struct instruction *instruction)
{
	struct unmarked_way *way = context;
	struct routine *routine = way->instance->routine;
	const struct row *last = routine_row_at(routine, instruction->address);
	for (unsigned back = 0; last && last->address == instruction->address && back <= last->view; back++)
		if (marker_enters(last - back, way->instance))
			return false;
	way->exists |= instruction->address == routine->entry;
	return !way->exists;
}

/*
 * Jump threading may copy the start of an inlined function, and leave its marker out.
 * Seen with gcc 12 in test_a_call_whose_start_was_copied_without_its_marker_is_counted_or_noted.
 */
static bool has_unmarked_way_in(const struct instance *instance)
{
	struct routine *routine = instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *first = code_at(code, instance->entry), *at = first;
	uint64_t end = ranges_end(&instance->ranges);
	while (at && at->address < end && (at == first || !code_jumps_to(code, at->address).count))
		at = at->flow == FLOW_NEXT || at->flow == FLOW_BRANCH ? code_next(code, at) : NULL;
	struct unmarked_way way = { instance, false };
	if (at && ranges_contain(&instance->ranges, at->address) && ranges_contain(&instance->ranges, at[-1].address) &&
	    look_for_marker(&way, at))
		code_walk_back(routine, at->address, look_for_marker, &way);
	return way.exists;
}

static bool add_marked_entries(struct arena *arena, const struct instance *instance, point_list *points)
{
	AUTO_ARENA struct arena scratch = { 0 };
	size_t before = points->count;
	row_list markers = entry_markers(&scratch, instance);
	FOR_EACH(row, &markers) {
		const struct instruction *instruction = code_at(routine_code(instance->routine), (*row)->address);
		if (!instruction)
			continue;
		struct waypoint waypoint = waypoint_of_row(*row, instruction, instance);
		struct point point = waypoint_point(&waypoint);
		point.instance_unsure = !is_named_entry(instance, *row) && marker_owner(instance->routine, *row).unsure;
		if (waypoint.before_label)
			point_bypass_jumps(arena, &point);
		PUSH(arena, points, point);
	}
	if (points->count > before)
		points->items[before].count_unsure |= has_unmarked_way_in(instance);
	return points->count > before;
}

/*
 * With LTO, gcc may mark a copy's statements, but not its entry. Those at the address may change its parameters.
 * Seen with gcc 12: lto_leading_loop.c.
 */
static void move_before_own_statements(struct point *point)
{
	struct routine *routine = point->instance->routine;
	const struct row *last = routine_row_at(routine, point->address);
	if (!routine_rows(routine)->marks_statements || !last || last->address != point->address)
		return;
	for (const struct row *row = last - last->view; row <= last; row++)
		if (row->is_statement && instance_is_within(marker_owner(routine, row).instance, point->instance))
			point->view = MIN(point->view, row->view);
}

void points_at_entry(struct arena *arena, const struct instance *instance, point_list *points)
{
	size_t first = points->count;
	if (!instance->parent) {
		struct point point = point_at_address(instance->routine, instance->entry);
		point_bypass_jumps(arena, &point);
		PUSH(arena, points, point);
	} else if (!routine_rows(instance->routine)->marks_statements || !add_marked_entries(arena, instance, points)) {
		unmarked_add_entries(arena, instance, points);
		for (size_t i = first; i < points->count; i++) {
			point_move_to_bindings(arena, &points->items[i]);
			move_before_own_statements(&points->items[i]);
		}
	}
	for (size_t i = first; i < points->count; i++)
		points->items[i].is_entry = true;
}

/*
 * Where gcc 16 inlines a split-off part back into its function, it marks the part's first line outside it too.
 * Seen in test_what_gcc_16_describes_differently.
 */
static bool repeats_marker_before_piece(const struct point *point)
{
	const struct routine_rows *rows = routine_rows(point->instance->routine);
	const struct row *last = routine_row_at(point->instance->routine, point->address),
			 *own = last - last->view + point->view;
	bool has_entered = false;
	for (const struct row *row = own;
	     point->instance->is_piece && point->instance->parent && row-- > rows->all.items;) {
		if (!row->is_statement)
			continue;
		if (!has_entered && marker_enters(row, point->instance))
			has_entered = true;
		else
			return has_entered && row->position.line == own->position.line &&
			       row->position.column == own->position.column;
	}
	return false;
}

static bool has_instruction_at(const struct region *region, uint64_t address)
{
	size_t count = COUNT_UP_TO(region->waypoints, address);
	const struct waypoint *waypoint = count ? &region->waypoints->items[count - 1] : NULL;
	if (!waypoint || waypoint->address != address)
		return false;
	/* At -O0 for arm64, clang gives the first instruction of a loop no line. */
	while (region->ignores(region->copy, waypoint) && waypoint->instruction->flow == FLOW_NEXT &&
	       waypoint + 1 < region->waypoints->items + region->waypoints->count)
		waypoint++;
	return region_has(region, waypoint);
}

/* How many members, up to the branch, belong to the test of a do loop whose body is the region; or 0. */
static size_t count_loop_test(const struct region *region, const struct region_member *branch, unsigned line)
{
	const struct instruction *jump = member_instruction(region, branch);
	if (jump->flow != FLOW_BRANCH || jump->target > jump->address || !has_instruction_at(region, jump->target))
		return 0;
	const struct waypoint *before = &region->waypoints->items[branch->index];
	size_t count = 0;
	do {
		if (before->address <= jump->target)
			return 0;
		before = region_previous(region, before);
		count++;
	} while (before && region_has(region, before) && before->instruction->flow == FLOW_NEXT &&
	         !before->instruction->writes_memory);
	return before && instance_line_at(region->copy, before->address) > line ? count : 0;
}

/*
 * clang gives the branch of a do loop the body's last line. If the body has only that one, each iteration would seem to
 * stay on it. So what follows the test's own line is the test's too.
 * Seen with clang 14: lines.c, skip_words.
 */
static void disown_loop_branches(struct region *region, unsigned line)
{
	for (size_t end = 1; end <= region->members.count; end++) {
		struct region_member *members = region->members.items;
		size_t count = count_loop_test(region, &members[end - 1], line);
		if (!count)
			continue;
		memmove(&members[end - count], &members[end], (region->members.count - end) * sizeof(*members));
		region->members.count -= count;
		end -= count;
	}
}

static bool closes_endless_loop(const struct point *point, const struct bypass *bypass, const char *text)
{
	const struct instruction *from = bypass->from;
	return bypass->by_jump && from->address > point->address &&
	       instance_at(bypass->routine, from->address) == point->instance &&
	       (from->flow == FLOW_JUMP || (text && !source_has_macro_call(text)));
}

/*
 * gcc gives the jump of an endless loop the line before it, which may be the whole body. Only the source tells a
 * branch from that of a loop within the line.
 * Seen with gcc 12 in test_the_only_line_of_an_endless_loop_counts_each_turn.
 */
static void count_iterations_of_endless_loop(struct point *point, const char *file)
{
	struct routine *routine = point->instance->routine;
	if (!point->bypasses.count || !routine_keeps_paths(routine))
		return;
	const char *text = source_line(routine->image, file, point->line);
	if (text && source_starts_loop(text))
		return;
	KEEP_IF(bypass, &point->bypasses, !closes_endless_loop(point, bypass, text));
}

/* Control stays on the line of a call while it passes the markers of what was inlined there. */
static bool is_marker_of_callee(const struct instance *copy, const struct waypoint *waypoint)
{
	return waypoint->instance != copy && instance_is_within(waypoint->instance, copy);
}

static bool lacks_line(const struct instance *copy, const struct waypoint *waypoint)
{
	(void)copy;
	return !waypoint_has_line(waypoint);
}

static struct region region_of_line(struct arena *arena, const struct line_in_copy *code, unsigned line, bool is_marked)
{
	const struct instance *copy = code->copy;
	struct region region = { .copy = copy, .ignores = is_marked ? is_marker_of_callee : lacks_line };
	region.waypoints =
		is_marked ? routine_marker_waypoints(copy->routine) : routine_instruction_waypoints(copy->routine);
	const number_list *indexes = is_marked ? &code->markers : &code->instructions;
	FOR_EACH(index, indexes) {
		struct point point = waypoint_point(&region.waypoints->items[*index]);
		point.instance = copy;
		point.line = line;
		point.is_entry = !copy->parent && point.address == copy->entry && (!is_marked || !point.view);
		PUSH(arena, &region.members, { *index, point });
	}
	return region;
}

static void add_line_of_copy(struct arena *arena, const struct line_in_copy *code, struct source_position wanted,
                             point_list *points)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const struct instance *copy = code->copy;
	bool is_marked = routine_rows(copy->routine)->marks_statements &&
	                 (instance_declared(copy).file != wanted.file || instance_has_statement_markers(copy));
	struct region region = region_of_line(&scratch, code, wanted.line, is_marked);
	size_t first = points->count;
	if (is_marked) {
		point_list found = flow_entries(arena, &region);
		FOR_EACH(point, &found)
			if (!repeats_marker_before_piece(point))
				PUSH(arena, points, *point);
	} else {
		if (!routine_rules(copy->routine)->gives_loops_own_lines)
			disown_loop_branches(&region, wanted.line);
		unmarked_add_points(arena, &region, points);
	}
	if (points->count == first + 1 && !routine_rules(copy->routine)->gives_loops_own_lines)
		count_iterations_of_endless_loop(&points->items[first], wanted.file);
	for (size_t i = first; i < points->count; i++) {
		points->items[i].file = wanted.file;
		points->items[i].line_has_run = i > first;
	}
}

static bool lies_between(struct source_position position, struct source_position first, struct source_position last)
{
	return position.file == first.file && position.file == last.file && first.line <= position.line &&
	       position.line <= last.line;
}

/*
 * gcc's call of a function's split-off rest has no line, so it gets that of the code before it, a caller's.
 * gcc 12 does that in real programs, with LTO; no fixture shows it.
 */
static bool is_line_of_caller(const struct instance *copy, struct source_position wanted)
{
	for (const struct instance *inner = copy; inner->parent && instance_declared(copy).line;
	     inner = inner->parent) {
		struct source_position declared = instance_declared(inner->parent);
		if (declared.line && lies_between(wanted, declared, instance_called_from(inner)))
			return !lies_between(instance_declared(copy), declared, wanted);
	}
	return false;
}

void points_at_line(struct arena *arena, struct routine *routine, const char *file, unsigned line, point_list *points)
{
	if (go_is_wrapper(routine))
		return;
	struct source_position wanted = { file, line, 0 };
	line_in_copies copies = routine_line_in_copies(routine, file, line);
	FOR_EACH(code, &copies) {
		const struct instance *copy = (*code)->copy;
		struct source_position declared = instance_declared(copy);
		bool is_decl_line = declared.file == file && declared.line == line;
		if (is_decl_line && !copy->is_piece)
			points_at_entry(arena, copy, points);
		else if (!is_decl_line && !is_line_of_caller(copy, wanted))
			add_line_of_copy(arena, *code, wanted, points);
	}
}

static void add_line(struct arena *arena, struct source_position position, const char *file, number_list *lines)
{
	size_t place = COUNT_UP_TO(lines, position.line);
	if (position.file != file || !position.line || (place && lines->items[place - 1] == position.line))
		return;
	PUSH(arena, lines, 0);
	memmove(&lines->items[place + 1], &lines->items[place], (lines->count - 1 - place) * sizeof(*lines->items));
	lines->items[place] = position.line;
}

void lines_with_points(struct arena *arena, struct routine *routine, const struct instance *instance, const char *file,
                       number_list *lines)
{
	bool is_marked = routine_rows(routine)->marks_statements;
	const waypoint_list *waypoints =
		is_marked ? routine_marker_waypoints(routine) : routine_instruction_waypoints(routine);
	FOR_EACH(waypoint, waypoints)
		if ((!instance || waypoint->instance == instance) && waypoint_has_line(waypoint))
			add_line(arena, waypoint->row->position, file, lines);
	FOR_EACH(copy, &routine_with_instances(routine)->instances) {
		if (!instance || *copy == instance)
			add_line(arena, instance_declared(*copy), file, lines);
		if ((*copy)->parent && (!instance || (*copy)->parent == instance) && !is_marked)
			add_line(arena, instance_called_from(*copy), file, lines);
	}
}
