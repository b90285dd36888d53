/*
 * Without markers, as in all of clang's code, control enters a line wherever its instructions follow another line's.
 * In optimised code that can be too often or too seldom:
 *
 *     scheduling scatters a line                 unrolling leaves no seam
 *     mov  (%rdi),%eax     line 7    a hit       call put    line 7    a hit
 *     add  $4,%rsi         line 8                call put    line 7    another, though control stays inside
 *     imul %ecx,%eax       line 7    no hit      call put    line 7    and a third
 *
 * So a point that only resumes what another began is dropped, and a call or a store that repeats is a point each time.
 */
#include "dwarf/points/unmarked.h"

#include "dwarf/die.h"
#include "dwarf/go/lines.h"
#include "dwarf/optimised.h"
#include "dwarf/points/anchor.h"
#include "dwarf/rows.h"

/* Code is an inlined copy's own if it has so few of the caller's instructions that scheduling explains them. */
static bool is_mostly_own(size_t own, size_t foreign)
{
	enum { OWN_FOR_EACH_FOREIGN = 4 };
	return foreign * OWN_FOR_EACH_FOREIGN < own;
}

/* What lies on the ways to `goal` that pass no other point. */
struct way_back {
	const struct point *goal;
	const struct code *code;
	const bool *is_point;            /* for each instruction */
	const struct instruction *other; /* one of the points that ended a way */
	bool from_start, from_itself;
	size_t own, foreign; /* instructions, by whether they are the inlined copy's */
};

static bool look_back(void *context, const struct instruction *instruction)
{
	struct way_back *way = context;
	bool is_point = way->is_point[instruction - way->code->instructions.items];
	way->from_itself |= instruction->address == way->goal->address;
	way->from_start |= !is_point && code_starts_at(way->goal->instance->routine, instruction);
	if (is_point && instruction->address != way->goal->address)
		way->other = instruction;
	if (ranges_contain(&way->goal->instance->ranges, instruction->address))
		way->own++;
	else
		way->foreign++;
	return !is_point;
}

/*
 * Which of `point` and a point before it counts a hit that the other has counted; NULL if neither does.
 *
 *     The ways to `point`                     Redundant
 *     all come from another point             `point`, which only resumes it
 *     one skips the other, and a loop or      neither: both are ways in
 *       a bypass leads back, or they
 *       start with the same statement
 *     one skips the other                     the one on the later line: the copy's end was merged with other code,
 *                                             or a piece of it was hoisted into one way
 *     from the other, and round a loop        `point` if the loop is the copy's own; the other, a hoisted piece, if it
 *                                             is the caller's; neither if they start alike, as a peeled iteration does
 *
 * For a line's points, only the first row applies.
 */
static const struct instruction *find_redundant(const struct point *point, const bool *is_point)
{
	struct routine *routine = point->instance->routine;
	const struct instruction *own = code_at(routine_code(routine), point->address);
	struct way_back way = { .goal = point,
		                .code = routine_code(routine),
		                .is_point = is_point,
		                .from_start = code_starts_at(routine, own) };
	code_walk_back(routine, point->address, look_back, &way);
	if (!way.from_start && !way.from_itself)
		return own;
	if (point->line || !way.other || rows_start_alike(routine, way.other->address, point->address))
		return NULL;
	if (!way.from_start)
		return is_mostly_own(way.own, way.foreign) ? own : way.other;
	if (point->bypasses.count || way.from_itself)
		return NULL;
	unsigned own_line = instance_line_at(point->instance, point->address);
	return own_line > instance_line_at(point->instance, way.other->address) ? own : way.other;
}

static size_t instruction_index(const struct code *code, const struct point *point)
{
	return (size_t)(code_at(code, point->address) - code->instructions.items);
}

void points_drop_resumptions(struct routine *routine, point_list *points)
{
	const struct code *code = routine_code(routine);
	if (points->count < 2)
		return;
	AUTO_FREE bool *is_point = xalloc(code->instructions.count * sizeof(*is_point));
	FOR_EACH(point, points)
		is_point[instruction_index(code, point)] = true;
	size_t left = points->count;
	for (size_t i = points->count; i-- > 0 && left > 1;) {
		const struct point *point = &points->items[i];
		const struct instruction *redundant =
			is_point[instruction_index(code, point)] ? find_redundant(point, is_point) : NULL;
		if (redundant) {
			is_point[redundant - code->instructions.items] = false;
			left--;
		}
	}
	KEEP_IF(point, points, is_point[instruction_index(code, point)]);
}

static bool has_same_effect(struct routine *routine, const struct instruction *left, const struct instruction *right)
{
	bool is_tail_call = right->flow == FLOW_JUMP && !code_at(routine_code(routine), right->target);
	bool same_call = left->flow == FLOW_CALL && (right->flow == FLOW_CALL || is_tail_call) && left->target &&
	                 left->target == right->target;
	bool same_store = left->flow == FLOW_NEXT && left->writes_memory && right->writes_memory && left->refers_to &&
	                  left->refers_to == right->refers_to;
	return (same_call || same_store) && rows_start_alike(routine, left->address, right->address) &&
	       instance_at(routine, left->address) == instance_at(routine, right->address);
}

/* The region's first call or store to a global, and each repetition of it. */
static point_list repeated_effects(struct arena *arena, const struct region *region)
{
	point_list points = { 0 };
	const struct instruction *first = NULL;
	FOR_EACH(member, &region->members) {
		const struct instruction *at = member_instruction(region, member);
		if (!has_same_effect(region->copy->routine, first ? first : at, at))
			continue;
		first = first ? first : at;
		PUSH(arena, &points, member->point);
	}
	return points;
}

/* The effect may be under a condition, so where each iteration starts with the same code, that is the better place. */
static point_list unrolled_iterations(struct arena *arena, const struct region *region, const point_list *entries)
{
	point_list effects = repeated_effects(arena, region), starts = { 0 };
	FOR_EACH(entry, entries)
		if (rows_start_alike(region->copy->routine, entry->address, entries->items[0].address))
			PUSH(arena, &starts, *entry);
	return starts.count == effects.count ? starts : effects;
}

/* Stores or calls from one column of the line may be the halves of one struct, or iterations of an unrolled loop. */
static size_t count_effects_alike(const struct region *region)
{
	struct routine *routine = region->copy->routine;
	const struct instruction *first = NULL;
	size_t count = 0;
	FOR_EACH(member, &region->members) {
		const struct instruction *at = member_instruction(region, member);
		if (!instruction_has_effect(routine, at))
			continue;
		first = first ? first : at;
		count += rows_start_alike(routine, first->address, at->address);
	}
	return count;
}

/*
 * LLVM leaves a trap for the arm of a `match` that cannot be taken, and gives it the line of another.
 * Seen with rustc 1.95: test_rust_values.py.
 */
static bool is_dead_trap(const struct point *point)
{
	struct routine *routine = point->instance->routine;
	const struct instruction *at = code_at(routine_code(routine), point->address);
	return at->flow == FLOW_STOP && at->address != routine->entry && code_starts_at(routine, at);
}

void unmarked_add_points(struct arena *arena, const struct region *region, point_list *points)
{
	if (routine_is_go(region->copy->routine)) {
		go_add_points(arena, region, points);
		return;
	}
	bool is_optimised = routine_is_optimised(region->copy->routine);
	point_list entries = flow_entries(arena, region);
	KEEP_IF(entry, &entries, !is_dead_trap(entry));
	point_list iterations = is_optimised ? unrolled_iterations(arena, region, &entries) : (point_list){ 0 };
	points_drop_resumptions(region->copy->routine, &entries);
	bool is_unrolled = iterations.count > MAX(entries.count, 1);
	const point_list *chosen = is_unrolled ? &iterations : &entries;
	bool may_hide_iterations = is_optimised && count_effects_alike(region) > chosen->count;
	FOR_EACH(point, chosen) {
		/*
		 * A second way into a copy may be a path that skips its start, or code that was merged with another's.
		 */
		bool is_second_way = is_optimised && !is_unrolled && point != chosen->items;
		point->count_unsure |= point->line ? may_hide_iterations : is_second_way;
		PUSH(arena, points, *point);
	}
}

/* A loop that may be the copy's own, though a little of the caller's code is in it. */
static bool closes_mixed_loop(const struct region *region, const struct waypoint *branch)
{
	const struct instruction *back = branch->instruction;
	const struct instruction *top = code_at(routine_code(region->copy->routine), back->target);
	if (back->flow != FLOW_BRANCH || !top || top > back || !branch->row || !branch->row->position.line)
		return false;
	size_t own = 0, all = 0;
	for (const struct waypoint *at = branch - (back - top); at <= branch; at++) {
		if (at->row && at->row->position.line && !at->instruction->does_nothing) {
			own += ranges_contain(&region->copy->ranges, at->address);
			all++;
		}
	}
	return own < all && is_mostly_own(own, all - own);
}

static bool has_code_after(const struct instance *copy, const struct instruction *instruction)
{
	FOR_EACH(range, &copy->ranges)
		if (range->end > instruction_end(instruction))
			return true;
	return false;
}

static bool says_nothing_of_copy(const struct instance *copy, const struct waypoint *waypoint)
{
	bool has_no_line = waypoint->row && !waypoint->row->position.line;
	return waypoint->instruction->does_nothing ||
	       (waypoint_is_hoisted(waypoint) && has_code_after(copy, waypoint->instruction)) ||
	       (has_no_line && !ranges_contain(&copy->ranges, waypoint->address));
}

static struct region region_of_copy(struct arena *arena, const struct instance *copy)
{
	const waypoint_list *waypoints = routine_instruction_waypoints(copy->routine);
	struct region region = { .copy = copy, .waypoints = waypoints, .ignores = says_nothing_of_copy };
	range_list ranges = copy->ranges;
	ranges.items = arena_copy(arena, ranges.items, ranges.count * sizeof(*ranges.items));
	SORT(&ranges, compare_leading_u64);
	size_t next = 0;
	FOR_EACH(range, &ranges) {
		size_t first = COUNT_UP_TO(waypoints, range->start - 1);
		for (next = MAX(next, first); next < waypoints->count && waypoints->items[next].address < range->end;
		     next++) {
			struct point point = { .instance = copy,
				               .address = waypoints->items[next].address,
				               .view = VIEW_LAST };
			if (!says_nothing_of_copy(copy, &waypoints->items[next]))
				PUSH(arena, &region.members, { next, point });
		}
	}
	return region;
}

void unmarked_add_entries(struct arena *arena, const struct instance *copy, point_list *points)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct region region = region_of_copy(&scratch, copy);
	range_list loops = { 0 };
	FOR_EACH(member, &region.members)
		if (closes_mixed_loop(&region, &region.waypoints->items[member->index]))
			PUSH(&scratch, &loops, { member_instruction(&region, member)->target, member->point.address });
	FOR_EACH(member, &region.members)
		member->point.count_unsure = ranges_contain(&loops, member->point.address);
	unmarked_add_points(arena, &region, points);
}
