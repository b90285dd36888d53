#include "dwarf/flow.h"

/* What can be true of control at a place, as a set. */
enum { OUTSIDE = 1, INSIDE = 2 };

struct node {
	const struct event *events;
	size_t event_count;
	uint8_t leaving; /* after the instruction */
};

struct graph {
	struct routine *routine;
	const struct code *code;
	struct node *nodes;
};

static struct node *node_of(const struct graph *flow, const struct instruction *instruction)
{
	return &flow->nodes[instruction - flow->code->instructions.items];
}

/* Exceptions and computed gotos arrive where nothing else does. */
static bool is_start(struct routine *routine, const struct instruction *instruction)
{
	const struct code *code = routine_code(routine);
	if (instruction->address == routine->entry)
		return true;
	if (code_previous(code, instruction) || code_jumps_to(code, instruction->address).count)
		return false;
	return !instruction->does_nothing;
}

static uint8_t arriving_by_running_on(const struct graph *flow, const struct instruction *instruction)
{
	const struct instruction *previous = code_previous(flow->code, instruction);
	return is_start(flow->routine, instruction) ? OUTSIDE : previous ? node_of(flow, previous)->leaving : 0;
}

static uint8_t arriving_by_jump(const struct graph *flow, const struct instruction *instruction)
{
	jump_span jumps = code_jumps_to(flow->code, instruction->address);
	uint8_t state = 0;
	FOR_EACH(jump, &jumps)
		state |= node_of(flow, jump->from)->leaving;
	return state;
}

/* The state after the instruction's first `count` events. */
static uint8_t state_at(const struct graph *flow, const struct instruction *instruction, size_t count, bool past_label)
{
	const struct event *events = node_of(flow, instruction)->events;
	if (count && (!events[count - 1].before_label || !past_label))
		return events[count - 1].kind == EVENT_OURS ? INSIDE : OUTSIDE;
	uint8_t state = count ? state_at(flow, instruction, count, false) : arriving_by_running_on(flow, instruction);
	return past_label ? state | arriving_by_jump(flow, instruction) : state;
}

static void solve(const struct graph *flow)
{
	for (bool changed = true; changed;) {
		changed = false;
		FOR_EACH(instruction, &flow->code->instructions) {
			struct node *node = node_of(flow, instruction);
			uint8_t leaving = state_at(flow, instruction, node->event_count, true);
			changed |= leaving != node->leaving;
			node->leaving = leaving;
		}
	}
}

void point_bypass_jumps(struct arena *arena, struct point *point)
{
	struct routine *routine = point->instance->routine;
	jump_span jumps = code_jumps_to(routine_code(routine), point->address);
	FOR_EACH(jump, &jumps)
		PUSH(arena, &point->bypasses, { routine, jump->from, true });
}

static void bypass_from_inside(struct arena *arena, const struct graph *flow, const struct event *event, size_t index,
                               struct point *point)
{
	const struct instruction *previous = code_previous(flow->code, event->instruction);
	jump_span jumps = code_jumps_to(flow->code, event->instruction->address);
	FOR_EACH(jump, &jumps)
		if (node_of(flow, jump->from)->leaving == INSIDE)
			PUSH(arena, &point->bypasses, { flow->routine, jump->from, true });
	if (previous && state_at(flow, event->instruction, index, false) == INSIDE)
		PUSH(arena, &point->bypasses, { flow->routine, previous, false });
}

/* A point on a jump that is a bypass of the next says the same as that next point alone: a while loop at -O0. */
static void merge_jumps(const struct graph *flow, point_list *points)
{
	FOR_EACH(point, points) {
		for (size_t i = 0; i < point->bypasses.count; i++) {
			const struct instruction *from = point->bypasses.items[i].from;
			struct point *first = points->items, *end = first + points->count;
			while (first < end && (first->address != from->address || first->bypasses.count))
				first++;
			if (first == end || first == point || from->flow != FLOW_JUMP || !from->target ||
			    from->address == flow->routine->entry)
				continue;
			first->instance = NULL;
			point->bypasses.items[i--] = point->bypasses.items[--point->bypasses.count];
		}
	}
	size_t kept = 0;
	FOR_EACH(point, points)
		if (point->instance)
			points->items[kept++] = *point;
	points->count = kept;
}

point_list flow_entries(struct arena *arena, struct routine *routine, const event_list *events)
{
	const struct code *code = routine_code(routine);
	AUTO_FREE struct node *nodes = xalloc(code->instructions.count * sizeof(*nodes));
	struct graph flow = { routine, code, nodes };
	FOR_EACH(event, events) {
		struct node *node = node_of(&flow, event->instruction);
		node->events = node->event_count++ ? node->events : event;
	}
	solve(&flow);
	point_list points = { 0 };
	FOR_EACH(event, events) {
		size_t index = (size_t)(event - node_of(&flow, event->instruction)->events);
		uint8_t state = state_at(&flow, event->instruction, index, !event->before_label);
		if (event->kind != EVENT_OURS || !(state & OUTSIDE))
			continue;
		struct point point = event->point;
		if (event->before_label)
			point_bypass_jumps(arena, &point);
		else if (state & INSIDE)
			bypass_from_inside(arena, &flow, event, index, &point);
		PUSH(arena, &points, point);
	}
	merge_jumps(&flow, &points);
	return points;
}

struct way_back {
	struct routine *routine;
	const struct instruction *goal;
	const bool *barriers;
	bool is_open;
};

static bool look_back(void *context, const struct instruction *instruction)
{
	struct way_back *way = context;
	bool is_barrier = way->barriers[instruction - routine_code(way->routine)->instructions.items];
	way->is_open |= instruction == way->goal || (!is_barrier && is_start(way->routine, instruction));
	return !is_barrier && !way->is_open;
}

/* Whether a path leads to `goal` from a start or from the goal itself, and passes no barrier. */
static bool is_reached_apart(struct routine *routine, const struct instruction *goal, const bool *barriers)
{
	struct way_back way = { routine, goal, barriers, is_start(routine, goal) };
	code_walk_back(routine, goal->address, look_back, &way);
	return way.is_open;
}

void flow_drop_resumptions(struct arena *arena, struct routine *routine, point_list *points)
{
	const struct code *code = routine_code(routine);
	bool *is_point = ARENA_ARRAY(arena, bool, points->count > 1 ? code->instructions.count : 0);
	for (size_t i = 0; i < points->count && points->count > 1; i++)
		is_point[code_at(code, points->items[i].address) - code->instructions.items] = true;
	for (size_t i = points->count; i-- > 0 && points->count > 1;) {
		const struct instruction *instruction = code_at(code, points->items[i].address);
		if (is_reached_apart(routine, instruction, is_point))
			continue;
		is_point[instruction - code->instructions.items] = false;
		memmove(&points->items[i], &points->items[i + 1], (--points->count - i) * sizeof(*points->items));
	}
}
