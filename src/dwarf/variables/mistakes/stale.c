/*
 * A compiler notes a variable's location where that changes. If it drops a note, or puts it on the wrong side of a
 * label, the location before it goes on, and gives a value that the variable once had:
 *
 *     6  n = 0;                     the location list says: the constant 0
 *     7  n = read(fd, p, size);     its note is dropped
 *     8  close(fd);                 the list still says 0
 *
 * The debug info alone cannot show that. So most checks here ask the source which lines assign to the variable, and the
 * line table whether code of such a line lies between the note and the point.
 */
#include "dwarf/variables/mistakes/stale.h"

#include "dwarf/die.h"
#include "dwarf/points/anchor.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/mistakes/frame_slots.h"
#include "dwarf/variables/mistakes/moved_assignments.h"
#include "dwarf/variables/mistakes/overwritten.h"
#include "dwarf/variables/mistakes/plausible.h"
#include "dwarf/variables/mistakes/untracked.h"

/*
 * gcc gives a variable whose address is taken its slot and no other location, but drops the stores that nothing reads:
 *
 *     measure(&width);
 *     if (width > most)
 *             width = most;       only in a register
 *     sink = width;               the slot has the old value
 *
 * Seen with gcc 12: stale_locations.c, fit and spell, at -O2.
 */
static bool misses_a_store(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                           const struct stated_location *stated, const struct location *location)
{
	const struct type *type = die_type(debug_info_of(point->instance->routine->image), variable);
	if (type_is_record(type) || type->kind == TYPE_ARRAY)
		return false;
	/* A copy of such a variable is said to be in that slot too. */
	if (stated->is_listed)
		return slot_may_be_skipped(arena, point, location);
	if (!slot_is_dead(arena, point, location) && !slot_may_be_skipped(arena, point, location))
		return false;
	address_list stores = slot_stores(arena, point, location);
	number_list stored_on = { 0 };
	FOR_EACH(store, &stores)
		PUSH(arena, &stored_on, instance_line_at(point->instance, *store));
	unsigned here = point->line ? point->line : instance_line_at(point->instance, point->address);
	unsigned declared = (unsigned)die_number(variable, DW_AT_decl_line, here);
	if (declared >= here)
		return false;
	number_list assigned_on = source_assigning_lines(arena, point->instance, die_name(variable), declared + 1,
	                                                 here - 1, stored_on.count + 1);
	FOR_EACH(line, &assigned_on)
		if (!number_list_has(&stored_on, *line))
			return true;
	return false;
}

/*
 * Of two notes on a variable at one address, gcc 16 keeps only the later. So an assignment can show a statement late:
 *
 *     lea -1(%rdi),%eax       line 6: left--
 *                             line 7, view 0: left is in %rdi; view 1: in %rax
 *
 * Seen in test_what_gcc_16_describes_differently.
 */
static bool is_noted_late(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                          const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *here = code_at(code, point->address), *last = here ? code_previous(code, here) : NULL;
	if (!stated->ends_before_instruction || !point->line || !last || stated->from > last->address)
		return false;
	const struct location *next =
		locate_stated(arena, routine->image, routine, variable, point->address, VIEW_LAST).location;
	unsigned line = instance_line_at(point->instance, last->address);
	return next->kind == LOCATION_REGISTER && registers_have(last->writes, next->number) && line < point->line &&
	       !registers_have(location_registers(stated->location), next->number) &&
	       source_assignments(point->instance, die_name(variable), line, line);
}

/* A constant, or a number that follows from entry values. */
static bool is_fixed_for_call(const struct location *location)
{
	return location_is_constant(location) ||
	       (location->kind == LOCATION_VALUE && registers_are_empty(location_registers(location)) &&
	        !expr_contains(location->expr, EXPR_LOAD));
}

/* A quick test that spares the walk through a long loop. */
static bool may_be_stepped(const struct point *point, Dwarf_Die *variable, const struct jump *loop)
{
	enum { SHORT_LOOP_BYTES = 4096 };
	return loop->from->address - loop->target < SHORT_LOOP_BYTES ||
	       source_assignments(point->instance, die_name(variable), 1, UINT32_MAX) & ASSIGNS_STEP;
}

/*
 * gcc 12 may describe a loop's counter as its first value, or as a slot that is written only after the loop.
 * Seen in stale_locations.c, sum_bytes, at -O1 and -O2.
 */
static bool stands_still_in_loop(const struct point *point, Dwarf_Die *variable, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	bool is_slot = location->kind == LOCATION_MEMORY &&
	               registers_equal(expr_registers(location->expr), registers_of(routine->image->arch->sp));
	const struct jump *loop =
		is_fixed_for_call(location) || is_slot ? code_loop_around(code, point->address) : NULL;
	if (!loop || !may_be_stepped(point, variable, loop))
		return false;
	unsigned assignments = 0, declared = (unsigned)die_number(variable, DW_AT_decl_line, 0);
	unsigned top = point->line;
	for (const struct instruction *at = code_at(code, loop->target); at && at <= loop->from; at++) {
		unsigned line = instance_own_line_at(point->instance, at->address);
		bool is_declared_in_loop =
			line == declared || (line < declared && source_is_loop_header(point->instance, line));
		if ((is_slot && (at->flow == FLOW_CALL || instruction_writes_slot(point, at, location->expr))) ||
		    !ranges_contain(&point->instance->ranges, loop->from->address) || is_declared_in_loop)
			return false;
		assignments |= source_assignments_by(point->instance, die_name(variable), at->address);
		if (assignments & ~ASSIGNS_STEP)
			return false;
		top = line > declared ? MIN(top, line) : top;
	}
	/* A statement that starts it anew in each iteration may have left no code. */
	return assignments == ASSIGNS_STEP &&
	       !(source_assignments(point->instance, die_name(variable), top + 1, point->line - 1) & ASSIGNS_LITERAL);
}

struct constant_search {
	struct arena *arena;
	const struct point *point;
	Dwarf_Die *variable;
	const struct expr *value;
	unsigned budget;
	bool outlives_assignment;
};

static bool look_for_assignment(void *context, const struct instruction *instruction)
{
	struct constant_search *search = context;
	struct routine *routine = search->point->instance->routine;
	if (search->budget == 0 || search->outlives_assignment)
		return false;
	search->budget--;
	const struct location *there =
		locate_stated(search->arena, routine->image, routine, search->variable, instruction->address, VIEW_LAST)
			.location;
	if (there->kind != LOCATION_VALUE || !expr_equal(there->expr, search->value))
		return false;
	unsigned assignments =
		source_assignments_by(search->point->instance, die_name(search->variable), instruction->address);
	bool is_own_line = instance_line_at(search->point->instance, instruction->address) == search->point->line;
	bool is_computed = assignments == ASSIGNS_COMPUTED && instruction_has_effect(routine, instruction);
	search->outlives_assignment =
		!is_own_line && (is_computed || (assignments == ASSIGNS_STEP && search->value->kind == EXPR_ENTRY));
	return !(assignments & ASSIGNS_LITERAL);
}

/*
 * Where a compiler drops the note of `n = read()`, a constant or an entry value from before it goes on.
 * No test shows it with gcc 12 or clang 14.
 */
static bool is_outdated(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                        const struct location *location)
{
	enum { FARTHEST = 2000 };
	struct constant_search search = { arena, point, variable, location->expr, FARTHEST, false };
	if (location->kind == LOCATION_VALUE &&
	    (location->expr->kind == EXPR_CONSTANT || location->expr->kind == EXPR_ENTRY) &&
	    source_line(point->instance->routine->image, instance_declared(point->instance).file, 1))
		code_walk_back(point->instance->routine, point->address, look_for_assignment, &search);
	return search.outlives_assignment;
}

static bool is_bypassed(const struct point *point, const struct jump *jump)
{
	FOR_EACH(bypass, &point->bypasses)
		if (bypass->by_jump && bypass->from == jump->from)
			return true;
	return false;
}

static const struct expr *first_byte_at(struct arena *arena, struct routine *routine, Dwarf_Die *variable,
                                        uint64_t address)
{
	return location_read(arena,
	                     locate_stated(arena, routine->image, routine, variable, address, VIEW_LAST).location, 8);
}

/* How the statements at the point's address, from the point on, assign to the variable. */
static unsigned assignments_at_address(const struct point *point, Dwarf_Die *variable)
{
	unsigned assignments = 0;
	const struct row *last = routine_row_at(point->instance->routine, point->address);
	for (unsigned view = point->view; last && last->address == point->address && view <= last->view; view++) {
		const struct row *row = last - last->view + view;
		if (row->is_statement)
			assignments |= source_assignments(point->instance, die_name(variable), row->position.line,
			                                  row->position.line);
	}
	return assignments;
}

/*
 * The debug info does not say which views of an address are before its label. A location that ends there for no
 * reason, and that a jump does not bring, was only for the code that runs on into it.
 * Seen with gcc 12: stale_locations.c, refill, at -O2.
 */
static bool is_for_other_way_in(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	bool is_constant = location_is_constant(stated->location);
	if (!stated->ends_before_instruction || !point->line || (!is_constant && is_fixed_for_call(stated->location)))
		return false;
	bool depends_on_way = is_constant || stated->from < point->address;
	const struct expr *own = location_read(arena, stated->location, 8),
			  *next = first_byte_at(arena, routine, variable, point->address);
	jump_span jumps = code_jumps_to(routine_code(routine), point->address);
	FOR_EACH(jump, &jumps) {
		const struct expr *brought = first_byte_at(arena, routine, variable, jump->from->address);
		if (is_bypassed(point, jump) || expr_equal(own, brought) || expr_equal(own, next))
			continue;
		bool goes_on = expr_equal(brought, next);
		unsigned assignments = assignments_at_address(point, variable);
		if (depends_on_way && (goes_on || !assignments))
			return true;
		/* One that also begins at this address may be that of a statement past the label. */
		if (!depends_on_way && goes_on && !(assignments & ~ASSIGNS_UNKNOWN) && next->kind != EXPR_MISSING)
			return true;
	}
	return false;
}

/*
 * gcc 12 goes on giving the register in which a struct arrived, after a member has been changed elsewhere.
 * stale_locations.c, advance, has such code, though gcc 12 gives no location there.
 */
static bool misses_member_assignment(const struct point *point, Dwarf_Die *variable,
                                     const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	bool is_as_it_came =
		stated->location->kind == LOCATION_REGISTER && (!stated->is_listed || stated->from == routine->entry);
	if (!is_as_it_came || !point->line || dwarf_tag(variable) != DW_TAG_formal_parameter)
		return false;
	unsigned declared = (unsigned)die_number(variable, DW_AT_decl_line, point->line);
	return type_is_record(die_type(debug_info_of(routine->image), variable)) &&
	       source_assignments(point->instance, die_name(variable), declared, point->line - 1) & ASSIGNS_MEMBER;
}

const struct reason *location_staleness(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                        const struct stated_location *stated, const struct location *location)
{
	if ((!point->is_entry && stands_still_in_loop(point, variable, location)) ||
	    misses_member_assignment(point, variable, stated))
		return CONTRADICTED;
	if (untracked_variable_may_be_elsewhere(point, variable, stated, location))
		return OPTIMIZED_OUT("gcc did not track the variables of this function");
	if (assignment_crosses_point(arena, point, variable, stated, location))
		return OPTIMIZED_OUT("an assignment to it was moved across this line");
	if (misses_a_store(arena, point, variable, stated, location))
		return OPTIMIZED_OUT("its last value may never be stored");
	if (!stated->is_listed)
		return register_is_overwritten(point, variable, location) ? CONTRADICTED : NULL;
	if (is_noted_late(arena, point, variable, stated) ||
	    register_is_yet_to_be_filled(arena, point, variable, stated) ||
	    formula_is_applied_already(arena, point, variable, location) ||
	    is_for_other_way_in(arena, point, variable, stated) || is_outdated(arena, point, variable, location))
		return CONTRADICTED;
	return NULL;
}
