#include "dwarf/points/anchor.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/go/lines.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

bool instruction_has_effect(struct routine *routine, const struct instruction *instruction)
{
	const struct arch *arch = routine->image->arch;
	int64_t offset;
	bool may_be_spill = registers_have(instruction->reads, arch->sp) ||
	                    (instruction->writes_memory && frame_offset_of_operand(routine, instruction, &offset)) ||
	                    (instruction->memory_base == arch->frame_pointer && instruction->memory_offset < 0);
	return instruction->flow == FLOW_CALL || (instruction->writes_memory && !may_be_spill);
}

/* A wide store, or a call of memset that the source lacks, may do the work of many iterations of a loop. */
static bool may_stand_for_many(struct routine *routine, const struct instruction *at, const char *file, unsigned line)
{
	static const char *const idioms[] = { "memset", "memcpy", "memmove", "strlen" };
	const char *callee = callee_name(routine, at), *text = source_line(routine->image, file, line);
	for (size_t i = 0; i < COUNT_OF(idioms); i++)
		if (callee && strstr(callee, idioms[i]))
			return !text || !strstr(text, idioms[i]);
	return at->flow == FLOW_NEXT && at->writes_in_bulk;
}

/* A macro such as assert may test before it calls. Without markers, the line may have no row but that of the call. */
static bool is_call_by_macro(struct routine *routine, const struct instruction *at, const char *file, unsigned line)
{
	const char *callee = callee_name(routine, at), *text = source_line(routine->image, file, line);
	if (!callee || !text || starts_with(callee, "_Z") || routine_rows(routine)->marks_statements)
		return false;
	bool is_output_made_cheaper = strstr(text, "printf") || strstr(text, "puts") || strstr(text, "putc");
	AUTO_FREE char *without_clone_suffix = xprintf("%.*s", (int)strcspn(callee, "."), callee);
	return !strstr(text, without_clone_suffix) && !is_output_made_cheaper;
}

/* The line's markers at the instruction, from the point on. `last` is the instruction's row. */
static unsigned count_markers(const struct point *point, const struct instruction *at, const struct row *last,
                              unsigned line)
{
	if (!last || last->address != at->address || !routine_rows(point->instance->routine)->marks_statements)
		return 0;
	unsigned count = 0;
	for (const struct row *row = last - last->view; row <= last; row++)
		count += row->is_statement && row->position.line == line &&
		         (at->address != point->address || row->view >= point->view);
	return count;
}

static bool enters_another_copy_midway(struct routine *routine, const struct instruction *jump, uint64_t target)
{
	const struct instance *from = instance_at(routine, jump->address), *to = instance_at(routine, target);
	if (instance_is_within(from, to) || instance_is_within(to, from) || target == to->entry)
		return false;
	const struct instruction *reached = code_at(routine_code(routine), target);
	const struct instruction *before = reached ? code_previous(routine_code(routine), reached) : NULL;
	return before && ranges_contain(&to->ranges, before->address);
}

static bool shares_code(const struct instance *copy)
{
	const struct code *code = routine_code(copy->routine);
	FOR_EACH(range, &copy->ranges) {
		for (const struct instruction *at = code_at(code, range->start); at && at->address < range->end;
		     at = code_at(code, instruction_end(at))) {
			if (at->flow != FLOW_CALL && at->target && !ranges_contain(&copy->ranges, at->target) &&
			    enters_another_copy_midway(copy->routine, at, at->target))
				return true;
			jump_span jumps = code_jumps_to(code, at->address);
			for (size_t i = 0; i < jumps.count; i++)
				if (!ranges_contain(&copy->ranges, jumps.items[i].from->address) &&
				    enters_another_copy_midway(copy->routine, jumps.items[i].from, at->address))
					return true;
		}
	}
	return false;
}

bool instance_shares_code(const struct instance *copy)
{
	struct instance *cached = (struct instance *)copy;
	if (!copy->has_shares_code)
		cached->shares_code = copy->parent && shares_code(copy);
	cached->has_shares_code = true;
	return copy->shares_code;
}

bool routine_keeps_paths(struct routine *routine)
{
	return !routine_is_optimised(routine) ||
	       (routine->unit && unit_optimisation(routine->unit) == OPTIMISATION_FOR_DEBUGGING);
}

bool point_is_anchored(const struct point *point, const char *file, unsigned line)
{
	struct routine *routine = point->instance->routine;
	if (routine_keeps_paths(routine) || (point->is_entry && !point->instance->parent))
		return true;
	if (routine_is_go(routine))
		return go_point_is_anchored(point, file, line);
	if (point->bypasses.count)
		return false; /* then some of its effects have no hit */
	if (source_repeats_line(point->instance, line) || instance_shares_code(point->instance))
		return false; /* the optimiser may give both one piece of code */
	const struct code *code = routine_code(routine);
	row_list own_rows = routine_rows_of_line(routine, file, line);
	unsigned statements = 0;
	for (const struct instruction *at = code_at(code, point->address); at; at = code_next(code, at)) {
		const struct row *row = routine_row_at(routine, at->address);
		if (!own_rows.count || (row && row > own_rows.items[own_rows.count - 1]))
			return false;
		bool is_own = row && row->position.file == file && row->position.line == line;
		if (at->address != point->address && code_jumps_to(code, at->address).count)
			return false;
		/* A second statement with no branch before it: the line's test or loop was decided elsewhere. */
		statements += count_markers(point, at, row, line);
		if (statements > 1)
			return false;
		bool is_tail_call = at->flow == FLOW_JUMP && at->target && !code_at(code, at->target);
		bool is_store = at->flow == FLOW_NEXT;
		if (is_own && (is_tail_call || instruction_has_effect(routine, at)) &&
		    (!is_store || point->view != VIEW_LAST))
			return !may_stand_for_many(routine, at, file, line) &&
			       !is_call_by_macro(routine, at, file, line) &&
			       !source_is_conditional(routine->image, row->position);
		if (at->flow != FLOW_NEXT && at->flow != FLOW_CALL)
			return false;
	}
	return false;
}
