/* Each check names the compilers that need it. tests/fixtures/stale_locations.c has an example of each. */
#include "dwarf/stale.h"

#include "dwarf/calls.h"
#include "dwarf/die.h"
#include "dwarf/frame_slots.h"
#include "dwarf/plausible.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"
#include "dwarf/types.h"

struct last_write {
	struct routine *routine;
	unsigned number;
	unsigned declared_on;
	bool is_by_call;
};

static bool look_for_write(void *context, const struct instruction *instruction)
{
	struct last_write *write = context;
	if (instruction->flow != FLOW_CALL || !call_may_change(write->routine, instruction, write->number))
		return !(instruction->writes >> write->number & 1);
	const struct row *row = routine_row_at(write->routine, instruction->address);
	write->is_by_call |= !row || row->position.line != write->declared_on; /* else the result is its value */
	return false;
}

/* gcc 12 and 14 may give one register for a whole block, though a call in the block overwrites it. */
static bool is_lost_in_call(const struct point *point, Dwarf_Die *variable, const struct location *location)
{
	uint64_t registers = location_registers(location);
	struct last_write write = { point->instance->routine, 0, (unsigned)die_number(variable, DW_AT_decl_line, 0),
		                    false };
	for (; write.number < write.routine->image->arch->register_count && !write.is_by_call; write.number++)
		if (registers >> write.number & 1 && !write.routine->image->arch->registers[write.number].preserved)
			code_walk_back(write.routine, point->address, look_for_write, &write);
	return write.is_by_call;
}

/*
 * gcc gives a variable whose address is taken its slot and no other location, but drops the stores that nothing reads:
 *
 *     measure(&width);
 *     if (width > most)
 *             width = most;       only in a register
 *     sink = width;               the slot has the old value
 */
static bool misses_a_store(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                           const struct location *location)
{
	const struct type *type = die_type(debug_info_of(point->instance->routine->image), variable);
	address_list stores = { 0 };
	if (type_is_record(type) || type->kind == TYPE_ARRAY || !slot_is_dead(arena, point, location, &stores))
		return false;
	address_list stored_on = { 0 };
	FOR_EACH(store, &stores)
		PUSH(arena, &stored_on, instance_line_at(point->instance, *store));
	unsigned here = point->line ? point->line : instance_line_at(point->instance, point->address);
	for (unsigned line = (unsigned)die_number(variable, DW_AT_decl_line, here) + 1; line < here; line++)
		if (!address_list_has(&stored_on, line) &&
		    source_assignment(point->instance, die_name(variable), line, line) != ASSIGNMENT_NONE)
			return true;
	return false;
}

/*
 * Of two notes on a variable at one address, gcc 16 keeps only the later. So an assignment can show a statement late:
 *
 *     lea -1(%rdi),%eax       line 6: left--
 *                             line 7, view 0: left is in %rdi; view 1: in %rax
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
	return next->kind == LOCATION_REGISTER && last->writes >> next->number & 1 && line < point->line &&
	       !(location_registers(stated->location) >> next->number & 1) &&
	       source_assignment(point->instance, die_name(variable), line, line) != ASSIGNMENT_NONE;
}

const char *location_staleness(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                               const struct stated_location *stated, const struct location *location)
{
	if (stated->is_listed)
		return is_noted_late(arena, point, variable, stated) ? NOTE_CONTRADICTED : NULL;
	if (is_lost_in_call(point, variable, location))
		return NOTE_CONTRADICTED;
	return misses_a_store(arena, point, variable, location) ? NOTE_OPTIMIZED_OUT
	               ": its last value may never be stored"
	                                                        : NULL;
}

bool parameter_is_assigned_early(const struct point *entry, Dwarf_Die *parameter)
{
	const struct instance *instance = entry->instance;
	struct routine *routine = instance->routine;
	if (!routine_is_optimised(routine) || routine_rows(routine)->marks_statements)
		return false;
	const struct instruction *at = code_at(routine_code(routine), entry->address);
	unsigned heading = instance_declared(instance).line, first = 0;
	for (; at && first <= heading + !instance->parent; at = code_next(routine_code(routine), at))
		first = ranges_contain(&instance->ranges, at->address) ? instance_line_at(instance, at->address) : 0;
	unsigned declared = (unsigned)die_number(parameter, DW_AT_decl_line, heading);
	return first && source_assignment(instance, die_name(parameter), declared + 1, first - 1) == ASSIGNMENT_SEEN;
}
