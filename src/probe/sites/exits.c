/*
 * Direct tail calls are followed first. Then, if the function's own callers cannot be found, so are the jumps through
 * pointers, to the functions that they are likely to go to. Which those are is a guess, but a wrong one costs only
 * time, since the jump's real target is tested when it happens:
 *
 *     filter:  jmp *next(%rip)     SITE_TAIL_CALL if next is gzip or write, whose returns are probed
 *                                  SITE_TAIL_CALL_OUT otherwise
 */
#include "probe/sites/exits.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/code/indirect_jumps.h"
#include "dwarf/code/pointer_targets.h"
#include "dwarf/die.h"

/* How many routines there may be by direct jumps, and in all; and how many targets one pointer may have. */
enum { MOST_DIRECT = 16, MOST_FOLLOWED = 64, MOST_TARGETS = 32 };

struct walk {
	struct drafts *drafts;
	const struct probe *probe;
	struct arena *arena;
	struct exits exits;
	size_t walked;    /* routines whose ways out are known */
	bool is_guessing; /* the routines that are added now may have nothing to do with the function */
};

static bool is_stub(const struct routine *routine)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (gelf_getshdr(elf_section_named(routine->image->elf, sections[i]), &header) &&
		    routine->entry - header.sh_addr < header.sh_size)
			return true;
	return false;
}

/* One site that is refused would take all the function's hits with it. */
static bool is_safe_guess(const struct walk *walk, struct routine *routine)
{
	FOR_EACH(at, &routine_code(routine)->instructions) {
		bool leaves = at->flow == FLOW_RETURN || (instruction_jumps(at) && !at->is_switch &&
		                                          !ranges_contain(&routine->self.ranges, at->target));
		bool is_entry = at->address == routine->entry && !at->does_nothing;
		if ((leaves || is_entry) && drafts_refusal(walk->drafts, routine, at))
			return false;
	}
	return !routine_has_go_code(routine) && frame_is_bare(routine, routine->entry);
}

static struct routine *follow(struct walk *walk, struct image *image, uint64_t target)
{
	routine_list *routines = &walk->exits.routines;
	FOR_EACH(known, routines)
		if (ranges_contain(&(*known)->self.ranges, target))
			return *known;
	bool has_room = routines->count < (walk->is_guessing ? MOST_FOLLOWED : MOST_DIRECT);
	struct routine *routine = has_room ? routine_containing(image, target) : NULL;
	walk->exits.has_too_many_targets |= walk->is_guessing && !has_room;
	if (!routine || is_stub(routine) || !routine_code(routine)->is_complete ||
	    !code_at(routine_code(routine), target) || (walk->is_guessing && !is_safe_guess(walk, routine)))
		return NULL;
	PUSH(walk->arena, routines, routine);
	return routine;
}

static const struct expr *indirect_target(struct arena *arena, struct routine *routine, const struct instruction *jump)
{
	const struct expr *target = retpoline_target(arena, routine, jump);
	return target ? target : routine->image->arch->jump_target(arena, jump);
}

/* Tells a tail call from a switch when it happens. */
static const struct expr *leaves_routine(struct arena *arena, struct routine *routine, const struct instruction *jump)
{
	const struct expr *target = indirect_target(arena, routine, jump), *inside = expr_constant(arena, 0);
	if (target->kind == EXPR_LOAD && !routine_has_computed_gotos(routine))
		return NULL; /* a switch's table in memory was recognised already */
	FOR_EACH(range, &routine->self.ranges) {
		uint64_t first = range->start + (range->start == routine->entry); /* to the entry is a new call */
		const struct expr *into = expr_binary(arena, OP_SUBTRACT, target, expr_address(arena, first));
		inside =
			expr_binary(arena, OP_OR, inside, expr_with(arena, OP_LESS_UNSIGNED, into, range->end - first));
	}
	return expr_not(arena, inside);
}

/* A call here is a retpoline. */
static uint64_t direct_target(const struct instruction *jump)
{
	return jump->flow == FLOW_CALL ? 0 : jump->target;
}

static void add_jump(struct walk *walk, struct routine *routine, const struct instruction *jump)
{
	struct routine *function = walk->exits.routines.items[0];
	struct way_out way = { SITE_TAIL_CALL_OUT, routine, jump, NULL };
	uint64_t target = direct_target(jump);
	bool is_own = ranges_contain(&routine->self.ranges, target);
	if (jump->is_switch || (is_own && (target != routine->entry || routine == function)) ||
	    jump_ends_own_thunk(routine, jump))
		return;
	struct routine *next = target ? follow(walk, routine->image, target) : NULL;
	bool has_frame = frame_cfa_at(walk->arena, routine, jump->address) && !frame_is_bare(routine, jump->address);
	if ((!next && has_frame) || (jump->flow == FLOW_JUMP && jump_is_through_label_table(routine, jump)))
		return;
	if (target)
		way.guard = routine->image->arch->branch_taken(walk->arena, jump);
	else
		way.guard = leaves_routine(walk->arena, routine, jump);
	way.role = next ? SITE_TAIL_CALL : SITE_TAIL_CALL_OUT;
	walk->exits.has_tail_call_out |= !next;
	PUSH(walk->arena, &walk->exits.ways, way);
}

static void walk_new_routines(struct walk *walk)
{
	for (; walk->walked < walk->exits.routines.count; walk->walked++) {
		struct routine *routine = walk->exits.routines.items[walk->walked];
		FOR_EACH(instruction, &routine_code(routine)->instructions) {
			if (instruction->flow == FLOW_RETURN && !return_is_retpoline(routine, instruction))
				PUSH(walk->arena, &walk->exits.ways, { SITE_RETURN, routine, instruction, NULL });
			else if (instruction_jumps(instruction) || retpoline_target(walk->arena, routine, instruction))
				add_jump(walk, routine, instruction);
		}
	}
}

static address_list likely_targets(struct walk *walk, struct arena *scratch, const struct way_out *way)
{
	struct image *image = way->routine->image;
	struct pointer_index *index =
		MAP_ENTER(walk->arena, &walk->drafts->pointer_indexes, POINTER_KEY(image), struct pointer_index);
	index->arena = walk->arena;
	/* A retpoline's thunk has no types. */
	struct routine *typed = way->routine->self.has_die ? way->routine : walk->exits.routines.items[0];
	return pointer_targets(scratch, index, way->routine, way->instruction, typed);
}

static void follow_pointer(struct walk *walk, struct way_out way)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct arena *arena = walk->arena;
	const struct expr *target = indirect_target(arena, way.routine, way.instruction);
	if (!drafts_can_compute(walk->drafts, walk->probe, way.routine, way.instruction->address, target)) {
		walk->exits.has_unreadable_pointer = true;
		return;
	}
	address_list entries = likely_targets(walk, &scratch, &way);
	if (entries.count > MOST_TARGETS) {
		walk->exits.has_too_many_targets = true;
		return;
	}
	const struct expr *as_linked = expr_binary(arena, OP_SUBTRACT, target, expr_address(arena, 0));
	way.role = SITE_TAIL_CALL;
	way.guard = NULL;
	FOR_EACH(entry, &entries) {
		struct routine *next = routine_containing(way.routine->image, *entry);
		if (!next || next->entry != *entry || !frame_is_bare(next, *entry) ||
		    follow(walk, next->image, *entry) != next)
			continue;
		const struct expr *goes_there = expr_with(arena, OP_EQUAL, as_linked, *entry);
		way.guard = way.guard ? expr_binary(arena, OP_OR, way.guard, goes_there) : goes_there;
	}
	if (way.guard)
		PUSH(arena, &walk->exits.ways, way);
	walk_new_routines(walk);
}

static bool is_through_pointer(const struct way_out *way)
{
	return way->role == SITE_TAIL_CALL_OUT && !direct_target(way->instruction);
}

/* Any other's calls are seen to come back after the instructions that make them, which costs less. */
static bool needs_targets(const struct exits *exits)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct routine *function = exits->routines.items[0];
	FOR_EACH(way, &exits->ways)
		if (is_through_pointer(way))
			return !routine_has_go_code(function) &&
			       (routine_address_is_taken(function) || !routine_callers(&scratch, function, 1).count);
	return false;
}

static void follow_pointers(struct walk *walk, size_t room)
{
	struct exits *exits = &walk->exits;
	size_t routines = exits->routines.count, ways = exits->ways.count;
	walk->is_guessing = true;
	for (size_t i = 0; i < exits->ways.count && room; i++)
		if (is_through_pointer(&exits->ways.items[i]))
			follow_pointer(walk, exits->ways.items[i]);
	exits->guessed_routines = exits->routines.count - routines;
	exits->guessed_ways = exits->ways.count - ways;
	if (room && exits->guessed_routines + exits->guessed_ways <= room)
		return;
	exits->routines.count = routines;
	exits->ways.count = ways;
	exits->guessed_routines = exits->guessed_ways = 0;
	exits->has_too_many_targets = true;
}

struct exits exits_find(struct drafts *drafts, const struct probe *probe, struct routine *function, size_t room)
{
	struct walk walk = { .drafts = drafts, .probe = probe, .arena = drafts->arena };
	PUSH(walk.arena, &walk.exits.routines, function);
	walk_new_routines(&walk);
	if (drafts->context.abilities->has_recorder && !drafts->options->skips_tail_targets &&
	    needs_targets(&walk.exits))
		follow_pointers(&walk, room);
	return walk.exits;
}
