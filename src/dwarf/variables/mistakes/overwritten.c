/*
 * A location in a register is right only if the last write to that register, on every way to the point, was the
 * variable's. That is checked where the debug info gives one register for a whole block:
 *
 *     mov  (%rdx),%eax        int step = va_arg(list, int);     step is "in %rax" throughout its block
 *     call put                put(0);                           which changes %rax
 *     movq $0,sink            the point
 *
 * A write counts as the variable's if its line declares the variable or assigns to it.
 */
#include "dwarf/variables/mistakes/overwritten.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/traced_frames.h"
#include "dwarf/die.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

enum { FARTHEST = 32 };

struct last_write {
	const struct point *point;
	Dwarf_Die *variable;
	unsigned number;
	bool is_gccs_register;
};

/* Whether it may be the variable that the instruction's line sets. */
static bool is_on_own_line(const struct last_write *write, uint64_t address)
{
	const struct instance *instance = write->point->instance;
	unsigned line = instance_line_at(instance, address);
	return !ranges_contain(&instance->ranges, address) || line == die_number(write->variable, DW_AT_decl_line, 0) ||
	       line == instance_line_at(instance, instance->entry) ||
	       source_assignments_by(write->point->instance, die_name(write->variable), address);
}

static enum way_verdict look_for_other_value(void *context, const struct instruction *instruction)
{
	const struct last_write *write = context;
	struct routine *routine = write->point->instance->routine;
	if (instruction->flow == FLOW_CALL && call_may_change(routine, instruction, write->number)) {
		const struct row *row = routine_row_at(routine, instruction->address);
		bool is_its_initialiser = row && row->position.line == die_number(write->variable, DW_AT_decl_line, 0);
		return is_its_initialiser ? WAY_ENDS : WAY_IS_FOUND;
	}
	if (!registers_have(instruction->writes, write->number) || instruction->only_widens)
		return WAY_GOES_ON;
	return write->is_gccs_register && !is_on_own_line(write, instruction->address) ? WAY_IS_FOUND : WAY_ENDS;
}

/* Seen with gcc 12: stale_locations.c, control; untracked_registers.c. */
bool register_is_overwritten(const struct point *point, Dwarf_Die *variable, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	const struct arch *arch = routine->image->arch;
	register_set registers = location_registers(location);
	struct last_write write = { point, variable, 0, routine->unit->by_gcc && location->kind == LOCATION_REGISTER };
	for (; write.number < arch->register_count; write.number++) {
		if (!registers_have(registers, write.number) ||
		    (!write.is_gccs_register && arch->registers[write.number].preserved))
			continue;
		uint64_t question[] = { (uintptr_t)variable->addr, point->instance->index, write.number,
			                write.is_gccs_register };
		struct map *answers =
			MAP_ENTER(&routine->image->arena, &routine->overwrites, KEY(question), struct map);
		if (code_search_back(routine, point->address, answers, look_for_other_value, &write))
			return true;
	}
	return false;
}

struct formula_search {
	struct arena *arena;
	const struct point *point;
	Dwarf_Die *variable;
	register_set operands;
	bool is_applied;
};

static bool look_for_application(void *context, const struct instruction *instruction)
{
	struct formula_search *search = context;
	const struct instance *instance = search->point->instance;
	register_set written = registers_common(instruction->writes, search->operands);
	if (registers_are_empty(written))
		return !search->is_applied && instruction->flow != FLOW_CALL;
	/* The formula undoes a later step of one operand, as of `size += 1024`. */
	if (registers_count(written) == 1 && registers_equal(instruction->reads, written) && !instruction->reads_memory)
		return !search->is_applied;
	if (!registers_equal(instruction->reads, search->operands) ||
	    !source_assignments_by(instance, die_name(search->variable), instruction->address))
		return false;
	/* If the variable was there before, the formula may undo an assignment that was done early. */
	struct stated_location before = locate_stated(search->arena, instance->routine->image, instance->routine,
	                                              search->variable, instruction->address, VIEW_LAST);
	search->is_applied |= !registers_overlap(location_registers(before.location), written);
	return false;
}

/* Seen with gcc 12: stale_locations.c, make_room, at -O2. */
bool formula_is_applied_already(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                const struct location *location)
{
	struct formula_search search = { arena, point, variable, location_registers(location), false };
	struct routine *routine = point->instance->routine;
	if (routine->unit->by_gcc && location->kind == LOCATION_VALUE && registers_count(search.operands) == 2)
		code_walk_back(routine, point->address, look_for_application, &search);
	return search.is_applied;
}

/* Whether the next write to one of the registers, in this run of code, is a copy from `former`. */
static bool awaits_copy(const struct code *code, uint64_t address, register_set registers, register_set former)
{
	const struct instruction *start = code_at(code, address);
	for (const struct instruction *at = start; at && at - start < FARTHEST; at = code_next_in_run(code, at)) {
		if (instruction_writes(at, registers) && at->only_copies && !at->reads_memory &&
		    instruction_reads(at, former))
			return true;
		registers = registers_without(registers, registers_union(at->reads, at->writes));
		former = registers_without(former, at->writes);
	}
	return false;
}

/* Seen with clang 14 for arm64: seed 11, clang-O2. */
bool register_is_yet_to_be_filled(struct arena *arena, const struct point *point, Dwarf_Die *variable,
                                  const struct stated_location *stated)
{
	struct routine *routine = point->instance->routine;
	const struct code *code = routine_code(routine);
	register_set registers = location_registers(stated->location);
	if (routine->unit->by_gcc || registers_are_empty(registers) || stated->from <= routine->entry)
		return false;
	if (registers_overlap(registers, traced_callers_registers(routine, point->address)))
		return true;
	register_set former = location_registers(
		locate_stated(arena, routine->image, routine, variable, stated->from - 1, VIEW_LAST).location);
	register_set added = registers_without(registers, former);
	/* A write just before the note, or since, has filled it. */
	const struct instruction *here = code_at(code, point->address), *noted = code_at(code, stated->from);
	if (!here || !noted || here - noted > FARTHEST)
		return false;
	for (const struct instruction *at = code_run_start(code, noted, FARTHEST); at < here; at++)
		added = registers_without(added, at->writes);
	return awaits_copy(code, point->address, added, former);
}
