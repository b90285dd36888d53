/*
 * Without markers, a line's point is just its first instruction, and the optimiser does not keep assignments on their
 * side of it. Each check looks, in the straight run of code around the point, for an instruction that writes the
 * variable's register and whose line assigns to the variable:
 *
 *     Where that instruction is     Its line          The value at the point
 *     before the point              a later one       is assigned too early
 *     at the point or after it      an earlier one    lacks the assignment
 */
#include "dwarf/variables/mistakes/moved_assignments.h"

#include "dwarf/die.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

enum { FARTHEST = 48 };

/*
 * `size -= got` and the loop's test of `size` become one instruction, which is on the line of the test.
 * Seen with clang 14: stale_locations.c, drain, at -O2.
 */
static bool is_changed_by_first_instruction(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                            const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct instruction *here = code_at(routine_code(routine), point->address);
	if (!here || point->view != VIEW_LAST || location->kind != LOCATION_REGISTER || here->flow != FLOW_NEXT ||
	    !registers_have(registers_common(here->writes, here->reads), location->number) ||
	    !source_is_loop_header(point->instance, point->line))
		return false;
	const struct location *after =
		locate_stated(arena, routine->image, routine, variable, instruction_end(here), VIEW_LAST).location;
	return after->kind == LOCATION_REGISTER && after->number == location->number &&
	       !source_assignments(point->instance, die_name(variable), point->line, point->line);
}

static uint64_t past_padding(const struct code *code, uint64_t address)
{
	for (const struct instruction *at; (at = code_at(code, address)) && at->does_nothing;)
		address = instruction_end(at);
	return address;
}

/*
 * A select is on the line of its `if`, and the assignment is below that, or below a brace.
 * Seen with clang 14 for arm64: hoisted_select.c.
 */
static bool may_assign(const struct instance *instance, Dwarf_Die *variable, const struct instruction *at)
{
	unsigned line = instance_own_line_at(instance, at->address);
	const char *text = line ? source_line(instance->routine->image, instance_declared(instance).file, line) : NULL;
	unsigned last = text && source_count_calls(text, "if") ? line + 2 : line;
	return line && source_assignments(instance, die_name(variable), line, last) & ASSIGNS_ANYTHING;
}

/*
 * Without views, a location is that of an instruction, and the scheduler mixes the instructions of neighbouring lines.
 * So an assignment on this line or a later one may have been done, and one on an earlier line may be yet to come.
 * Seen with clang 14: stale_locations.c, give_back and match_run.
 */
static bool is_out_of_step(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                           const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *here = code_at(code, point->address);
	if (!here || !point->line || point->view != VIEW_LAST)
		return false;
	const struct instruction *start = code_run_start(code, here, FARTHEST);
	register_set registers = location_registers(stated->location);
	for (const struct instruction *at = start; at < here; at++) {
		bool sets_it = instruction_end(at) == stated->from ||
		               (at->address >= stated->from && instruction_writes(at, registers));
		unsigned line = instance_line_at(point->instance, at->address);
		if (sets_it && instruction_writes(at, registers) && line > point->line &&
		    may_assign(point->instance, variable, at) && !source_is_loop_header(point->instance, line))
			return true;
	}
	unsigned last_line = point->line;
	for (const struct instruction *at = here; at && at - here < FARTHEST; at = code_next_in_run(code, at)) {
		unsigned line = instance_own_line_at(point->instance, at->address);
		last_line = MAX(last_line, line);
		if (line >= point->line || !source_assignments_by(point->instance, die_name(variable), at->address) ||
		    source_is_loop_header(point->instance, line))
			continue;
		struct stated_location after =
			locate_stated(arena, routine->image, routine, variable, instruction_end(at), VIEW_LAST);
		bool changes_there = after.from == instruction_end(at) || after.location->kind == LOCATION_REGISTER;
		if (changes_there && instruction_writes(at, location_registers(after.location)))
			return true;
		/* The new value may be left without a location. Seen with clang 14 for arm64: seed 20, clang-O2. */
		if (after.location->kind == LOCATION_MISSING && instruction_reads(at, registers) &&
		    instruction_writes(at, registers))
			return true;
	}
	/* What LLVM computes from other values is noted as soon as those exist. */
	bool is_computed = stated->location->kind == LOCATION_VALUE && !registers_are_empty(registers) &&
	                   past_padding(code, stated->from) >= start->address;
	const char *name = die_name(variable);
	unsigned noted_after = instance_line_at(point->instance, stated->from - 1);
	bool was_due = stated->from > start->address &&
	               source_assignments(point->instance, name, MIN(noted_after, point->line), point->line - 1);
	return is_computed &&
	       source_assignments(point->instance, name, point->line + was_due, last_line) & ASSIGNS_STEP;
}

static bool is_written_between(const struct instruction *from, const struct instruction *until, unsigned number)
{
	for (; from && from < until; from++)
		if (registers_have(from->writes, number))
			return true;
	return false;
}

/*
 * An assignment may leave no code on its own line, and be done in place by an instruction of an earlier one:
 *
 *     40  if (width > most)            csel w8, w19, w8, gt
 *     41          width = most;
 *
 *     90  while (*at) {                ldrb w8, [x21, #1]!     at the loop's end
 *     91          at++;
 *
 * Seen with clang 14 for arm64: stale_locations.c, fit and match_run, at -O2.
 */
static bool is_assigned_by_earlier_line(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                        const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *here = code_at(code, point->address);
	unsigned number = stated->location->number;
	if (!point->line || point->view != VIEW_LAST || stated->location->kind != LOCATION_REGISTER)
		return false;
	const struct instruction *at = here;
	while (at && at - here < FARTHEST && !registers_have(at->writes, number))
		at = code_next_in_run(code, at);
	unsigned line = at && at - here < FARTHEST ? instance_own_line_at(point->instance, at->address) : 0;
	if (!line || line + 1 >= point->line || !registers_have(at->reads, number) || at->only_widens ||
	    locate_stated(arena, routine->image, routine, variable, instruction_end(at), VIEW_LAST).from !=
	            stated->from)
		return false;
	unsigned assignments = source_assignments(point->instance, die_name(variable), line + 1, point->line - 1);
	if (!source_is_loop_header(point->instance, line))
		return assignments & ASSIGNS_ANYTHING;
	const struct jump *loop = assignments & ASSIGNS_STEP ? code_loop_around(code, point->address) : NULL;
	return loop && stated->from <= loop->target && !is_written_between(code_at(code, loop->target), here, number);
}

/*
 * In `while (length--)`, LLVM may count down at the loop's end. It rightly says "x1 - 1" on the way in, and then "x1".
 * Seen with clang 14 for arm64: stale_locations.c, sum_bytes, at -O2.
 */
static bool loses_step_at_loop_top(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                   const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	const struct instruction *top = code_at(code, stated->from), *last = top ? code_previous(code, top) : NULL;
	unsigned number = stated->location->number;
	if (!last || routine->unit->by_gcc || stated->location->kind != LOCATION_REGISTER ||
	    !code_jumps_to(code, top->address).count || last->flow == FLOW_CALL ||
	    is_written_between(last, code_at(code, point->address), number))
		return false;
	const struct location *before =
		locate_stated(arena, routine->image, routine, variable, last->address, VIEW_LAST).location;
	int64_t step = 0;
	return before->kind == LOCATION_VALUE &&
	       expr_equal(expr_base(before->expr, &step), expr_register(arena, number)) && step;
}

/*
 * The first statement of `for (i = 0; i < n; i++)` may leave no code, and its marker may be gone or come too late.
 * Seen with clang 14 in test_a_loops_first_assignment_is_not_shown_before_it_runs.
 */
static bool is_past_own_assignment(const struct point *point, Dwarf_Die *variable, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct row *row = point->line ? routine_row_at(routine, point->address) : NULL;
	if (!row || die_number(variable, DW_AT_decl_line, 0) == point->line)
		return false;
	if (row->address == point->address && point->view <= row->view)
		row -= row->view - point->view;
	if ((location_is_constant(location) || point->bypasses.count) &&
	    source_is_loop_header(point->instance, point->line) &&
	    source_assignments(point->instance, die_name(variable), point->line, point->line) & ASSIGNS_LITERAL)
		return true;
	return row->position.line == point->line &&
	       source_assigns_earlier_on_line(routine->image, row->position, die_name(variable));
}

bool assignment_crosses_point(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                              const struct stated_location *stated, const struct location *location)
{
	return is_past_own_assignment(point, variable, location) ||
	       (stated->is_listed && (is_out_of_step(arena, point, variable, stated) ||
	                              is_assigned_by_earlier_line(arena, point, variable, stated) ||
	                              loses_step_at_loop_top(arena, point, variable, stated) ||
	                              is_changed_by_first_instruction(arena, point, variable, location)));
}

/* The line of the first instruction after the entry that is in the instance's body; or 0. */
static unsigned first_line_with_code(const struct point *entry)
{
	const struct instance *instance = entry->instance;
	const struct code *code = routine_code(instance->routine);
	/* A routine's prologue is on the line of its opening brace. */
	unsigned opening = instance_declared(instance).line + (instance->parent ? 0 : 1), line = 0;
	uint64_t end = ranges_end(&instance->ranges);
	for (const struct instruction *at = code_at(code, entry->address); at && line <= opening;
	     at = code_next(code, at)) {
		if (at->address >= end)
			return 0;
		line = instance_own_line_at(instance, at->address);
	}
	return line;
}

/*
 * Seen with clang 14: stale_locations.c, gather and hash.
 * With gcc 12 and LTO, which may leave a copy without markers: lto_leading_loop.c.
 */
bool parameter_is_assigned_early(const struct point *entry, Dwarf_Die *parameter, const struct location *stated)
{
	const struct instance *instance = entry->instance;
	struct routine *routine = instance->routine;
	if (!routine_is_optimised(routine) || (routine_rows(routine)->marks_statements && entry->view != VIEW_LAST))
		return false;
	unsigned first = first_line_with_code(entry);
	unsigned declared = (unsigned)die_number(parameter, DW_AT_decl_line, instance_declared(instance).line);
	if (!first)
		return false;
	/* What LLVM computes from other values is noted as soon as those exist: while (length--). */
	bool is_computed = stated->kind == LOCATION_VALUE && stated->expr->kind == EXPR_OPERATION;
	unsigned last = is_computed ? first : first - 1;
	return source_assignments(instance, die_name(parameter), declared + 1, last) & ASSIGNS_ANYTHING;
}
