#include "dwarf/anchor.h"

#include "dwarf/rows.h"

bool instruction_has_effect(struct routine *routine, const struct instruction *instruction)
{
	const struct arch *arch = routine->image->arch;
	bool may_be_spill = instruction->reads >> arch->sp & 1 ||
	                    (instruction->memory_base == arch->frame_pointer && instruction->memory_offset < 0);
	return instruction->flow == FLOW_CALL || (instruction->writes_memory && !may_be_spill);
}

bool point_is_anchored(const struct point *point, const char *file, unsigned line)
{
	struct routine *routine = point->instance->routine;
	bool keeps_paths = !routine_is_optimised(routine) ||
	                   (routine->unit && unit_optimisation(routine->unit) == OPTIMISATION_FOR_DEBUGGING);
	if (keeps_paths || (point->is_entry && !point->instance->parent))
		return true;
	const struct code *code = routine_code(routine);
	for (const struct instruction *at = code_at(code, point->address); at; at = code_next(code, at)) {
		const struct row *row = routine_row_at(routine, at->address);
		bool is_own = row && row->position.file == file && row->position.line == line;
		if (at->address != point->address && code_jumps_to(code, at->address).count)
			return false;
		bool is_tail_call = at->flow == FLOW_JUMP && at->target && !code_at(code, at->target);
		if (is_own && (is_tail_call || instruction_has_effect(routine, at)))
			return true;
		if (at->flow != FLOW_NEXT && at->flow != FLOW_CALL)
			return false;
	}
	return false;
}
