/*
 * A region is hit once each time that control comes into it from outside. So a point goes on each member that can be
 * reached from outside, and each way to that point from inside becomes a bypass. For line 4 of
 *
 *     3  n = 0;                             movl $0,n       line 3
 *     4  do n++; while (n < 9);        top: addl $1,n       line 4     the point: line 3 runs on into it
 *     5  return n;                          cmpl $8,n       line 4
 *                                           jle  top        line 4     a bypass: it jumps there from inside
 *
 * Whether control is inside at some place is found by walking back to the nearest waypoint on each way there. Only the
 * code around the region is looked at, however long the routine is.
 */
#include "dwarf/points/flow.h"

#include "dwarf/optimised.h"
#include "dwarf/rows.h"

/* What can be true of control at a place, as a set. */
enum { OUTSIDE = 1, INSIDE = 2 };

struct solver {
	struct arena *scratch;
	const struct region *region;
	struct routine *routine;
	const struct code *code;
	struct map states; /* from an instruction's address to the result of state_after */
};

bool region_has(const struct region *region, const struct waypoint *waypoint)
{
	uint64_t index = (uint64_t)(waypoint - region->waypoints->items);
	size_t count = COUNT_UP_TO(&region->members, index);
	return count && region->members.items[count - 1].index == index;
}

const struct waypoint *region_previous(const struct region *region, const struct waypoint *waypoint)
{
	while (waypoint > region->waypoints->items)
		if (!region->ignores(region->copy, --waypoint))
			return waypoint;
	return NULL;
}

/* The last of the first `count` waypoints that is at the instruction and is not ignored; or NULL. */
static const struct waypoint *last_among(const struct region *region, size_t count, const struct instruction *at)
{
	for (; count && region->waypoints->items[count - 1].instruction == at; count--)
		if (!region->ignores(region->copy, &region->waypoints->items[count - 1]))
			return &region->waypoints->items[count - 1];
	return NULL;
}

static const struct waypoint *last_at(const struct region *region, const struct instruction *at)
{
	return last_among(region, COUNT_UP_TO(region->waypoints, at->address), at);
}

static const struct waypoint *first_at(const struct region *region, const struct instruction *at)
{
	const struct waypoint *first = NULL;
	for (const struct waypoint *each = last_at(region, at); each;
	     each = last_among(region, (size_t)(each - region->waypoints->items), at))
		first = each;
	return first;
}

static unsigned state_past(const struct region *region, const struct waypoint *waypoint)
{
	return region_has(region, waypoint) ? INSIDE : OUTSIDE;
}

static unsigned walk_to_waypoints(const struct solver *solver, const struct instruction *from)
{
	struct map seen = { 0 };
	VEC(const struct instruction *) pending = { 0 };
	unsigned state = 0;
	PUSH(solver->scratch, &pending, from);
	while (pending.count && state != (OUTSIDE | INSIDE)) {
		const struct instruction *at = pending.items[--pending.count];
		const unsigned *known = map_find(&solver->states, KEY(at->address));
		state |= known ? *known : 0;
		if (known || !map_add(solver->scratch, &seen, KEY(at->address)))
			continue;
		const struct waypoint *last = last_at(solver->region, at);
		if (last)
			state |= state_past(solver->region, last);
		else if (code_starts_at(solver->routine, at))
			state |= OUTSIDE;
		else if (code_previous(solver->code, at))
			PUSH(solver->scratch, &pending, code_previous(solver->code, at));
		if (last && !last->before_label)
			continue;
		jump_span jumps = code_jumps_to(solver->code, at->address);
		FOR_EACH(jump, &jumps)
			PUSH(solver->scratch, &pending, jump->from);
	}
	return state;
}

static unsigned state_after(struct solver *solver, const struct instruction *instruction)
{
	const struct waypoint *last = last_at(solver->region, instruction);
	if (last && !last->before_label)
		return state_past(solver->region, last);
	unsigned state = walk_to_waypoints(solver, instruction);
	*MAP_ENTER(solver->scratch, &solver->states, KEY(instruction->address), unsigned) = state;
	return state;
}

/* How control comes to a member. */
struct approach {
	const struct instruction *instruction;
	const struct waypoint *earlier; /* the waypoint before it at the same instruction, or NULL */
	bool follows_label;             /* jumps to the instruction come to it without passing another waypoint */
	unsigned running_on, by_jump;   /* states */
};

static struct approach approach_to(struct solver *solver, const struct region_member *member)
{
	const struct region *region = solver->region;
	const struct instruction *at = member_instruction(region, member), *previous = code_previous(solver->code, at);
	struct approach approach = { .instruction = at, .earlier = last_among(region, member->index, at) };
	if (approach.earlier)
		approach.running_on = state_past(region, approach.earlier);
	else if (code_starts_at(solver->routine, at))
		approach.running_on = OUTSIDE;
	else if (previous)
		approach.running_on = state_after(solver, previous);
	approach.follows_label = !region->waypoints->items[member->index].before_label &&
	                         (!approach.earlier || approach.earlier->before_label);
	jump_span jumps = approach.follows_label ? code_jumps_to(solver->code, at->address) : (jump_span){ 0 };
	FOR_EACH(jump, &jumps)
		approach.by_jump |= state_after(solver, jump->from);
	return approach;
}

void point_bypass_jumps(struct arena *arena, struct point *point)
{
	struct routine *routine = point->instance->routine;
	jump_span jumps = code_jumps_to(routine_code(routine), point->address);
	FOR_EACH(jump, &jumps)
		PUSH(arena, &point->bypasses, { routine, jump->from, true });
}

static void bypass_jumps_from_inside(struct arena *arena, struct solver *solver, const struct instruction *to,
                                     bool forward_only, struct point *point)
{
	jump_span jumps = code_jumps_to(solver->code, to->address);
	FOR_EACH(jump, &jumps)
		if (state_after(solver, jump->from) == INSIDE && (!forward_only || jump->from->address < to->address))
			PUSH(arena, &point->bypasses, { solver->routine, jump->from, true });
}

/*
 * A jump from inside may land a little before the point. It may be on instructions of no line, or on up to
 * `most_foreign` of the caller's, which the scheduler moved into the inlined copy.
 */
static void bypass_jumps_to_before(struct arena *arena, struct solver *solver, const struct instruction *at,
                                   unsigned most_foreign, struct point *point)
{
	unsigned foreign = 0;
	while ((at = code_previous(solver->code, at)) && at->flow == FLOW_NEXT) {
		const struct waypoint *first = first_at(solver->region, at);
		foreign += first != NULL;
		if (foreign > most_foreign || (first && region_has(solver->region, first)))
			break;
		bypass_jumps_from_inside(arena, solver, at, foreign > 0, point);
	}
}

/* Before the next iteration of an unrolled loop, the caller's instructions are where they belong. */
static void bypass_ways_from_inside(struct arena *arena, struct solver *solver, const struct approach *approach,
                                    bool is_next_iteration, struct point *point)
{
	enum { MOST_SCHEDULED_IN = 3 };
	struct routine *routine = solver->routine;
	const struct instruction *previous = code_previous(solver->code, approach->instruction);
	bool may_be_mixed = routine_is_optimised(routine) && !routine_rows(routine)->marks_statements && !point->line &&
	                    !is_next_iteration;
	bypass_jumps_from_inside(arena, solver, approach->instruction, false, point);
	if (previous && approach->running_on == INSIDE)
		PUSH(arena, &point->bypasses, { routine, previous, false });
	else if (!approach->earlier)
		bypass_jumps_to_before(arena, solver, approach->instruction, may_be_mixed ? MOST_SCHEDULED_IN : 0,
		                       point);
}

/* The point that is on this bypass, if the bypass is a plain jump and that point has none of its own; else NULL. */
static struct point *point_on_jump(const point_list *points, const struct bypass *bypass)
{
	const struct instruction *from = bypass->from;
	if (from->flow != FLOW_JUMP || !from->target || from->address == bypass->routine->entry)
		return NULL;
	FOR_EACH(point, points)
		if (point->address == from->address && !point->bypasses.count)
			return point;
	return NULL;
}

/*
 * At -O0, gcc starts a while loop with a jump to its test, and both are on the loop's line:
 *
 *           jmp  test      a point
 *     body: ...
 *     test: cmp  ...       a point, with the jump as a bypass
 *
 * The second point alone, without that bypass, has the same hits, and takes one probe in place of three.
 * Seen with gcc 12: stale_locations.c, at -O0.
 */
static void merge_jumps(point_list *points)
{
	FOR_EACH(point, points) {
		for (size_t i = 0; i < point->bypasses.count;) {
			struct point *on_jump = point_on_jump(points, &point->bypasses.items[i]);
			if (on_jump && on_jump != point) {
				on_jump->instance = NULL;
				point->bypasses.items[i] = point->bypasses.items[--point->bypasses.count];
			} else {
				i++;
			}
		}
	}
	KEEP_IF(point, points, point->instance);
}

point_list flow_entries(struct arena *arena, const struct region *region)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct routine *routine = region->copy->routine;
	struct solver solver = {
		.scratch = &scratch, .region = region, .routine = routine, .code = routine_code(routine)
	};
	point_list points = { 0 };
	FOR_EACH(member, &region->members) {
		struct approach approach = approach_to(&solver, member);
		if (!((approach.running_on | approach.by_jump) & OUTSIDE))
			continue;
		struct point point = member->point;
		bool is_next_iteration =
			points.count && rows_start_alike(routine, points.items[0].address, point.address);
		if (region->waypoints->items[member->index].before_label)
			point_bypass_jumps(arena, &point);
		else if (approach.follows_label)
			bypass_ways_from_inside(arena, &solver, &approach, is_next_iteration, &point);
		PUSH(arena, &points, point);
	}
	merge_jumps(&points);
	return points;
}
