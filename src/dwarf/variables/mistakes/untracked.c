/*
 * Without variable tracking, gcc gives each variable one location, the home of one of its values:
 *
 *     mov %rdx,%rcx       width is "in %rcx", where height arrives
 *     lea 1(%rcx),%eax    width++, and it lives on in %eax
 *
 * So a home is believed only for a variable that has a single value, and only after that was put there.
 * With -fno-var-tracking-assignments there are location lists, but they follow whatever shares the variable's register,
 * so that must have been filled by the variable's own line.
 * Seen with gcc 12: untracked_assignments.c and untracked_registers.c.
 */
#include "dwarf/variables/mistakes/untracked.h"

#include "dwarf/die.h"
#include "dwarf/optimised.h"
#include "dwarf/points/scope.h"
#include "dwarf/source_text.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/mistakes/overwritten.h"

static bool has_option(const char *producer, const char *option)
{
	for (const char *at = producer; (at = strstr(at, option)); at++)
		if (strcspn(at, " ") == strlen(option))
			return true;
	return false;
}

/* A tracked parameter starts out where it arrives. */
static bool has_parameter_that_never_arrives(struct routine *routine)
{
	AUTO_ARENA struct arena scratch = { 0 };
	variable_list parameters = instance_parameters(&scratch, &routine->self);
	FOR_EACH(parameter, &parameters) {
		Dwarf_Die die = parameter->die;
		const struct location *home =
			locate_stated(&scratch, routine->image, routine, &die, routine->entry, 0).location;
		const struct register_info *info =
			home->kind == LOCATION_REGISTER ? arch_register(routine->image->arch, home->number) : NULL;
		if (info && !info->carries_arguments)
			return true;
	}
	return false;
}

static bool routine_is_untracked(struct routine *routine)
{
	if (!routine->has_is_untracked)
		routine->is_untracked = routine->self.has_die && routine->unit->by_gcc &&
		                        routine_is_optimised(routine) && !routine_has_location_list(routine) &&
		                        (has_option(routine->unit->producer, "-fno-var-tracking") ||
		                         has_parameter_that_never_arrives(routine));
	routine->has_is_untracked = true;
	return routine->is_untracked;
}

bool untracked_location_is_filled_later(struct routine *routine, const struct location *location)
{
	if (!routine_is_untracked(routine) || location->kind == LOCATION_MEMORY)
		return false;
	return registers_overlap(routine_code(routine)->assigned, location_registers(location));
}

static bool has_single_value(const struct instance *instance, Dwarf_Die *variable)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct source_position function = instance_declared(instance);
	unsigned first = (unsigned)die_number(variable, DW_AT_decl_line, function.line);
	unsigned last = source_body_end(instance->routine->image, function);
	const char *name = die_name(variable);
	if (last <= function.line ||
	    source_assignments(instance, name, first, last) & ~(ASSIGNS_LITERAL | ASSIGNS_COMPUTED))
		return false;
	size_t assignments = source_assigning_lines(&scratch, instance, name, first, last, 2).count;
	return assignments == (dwarf_tag(variable) == DW_TAG_formal_parameter ? 0 : 1);
}

struct way_back {
	struct routine *routine;
	register_set registers;
};

static enum way_verdict look_for_entry(void *context, const struct instruction *instruction)
{
	const struct way_back *way = context;
	if (instruction_writes(instruction, way->registers) && !instruction->only_widens)
		return WAY_ENDS;
	return instruction->address == way->routine->entry ? WAY_IS_FOUND : WAY_GOES_ON;
}

static bool may_be_unfilled(const struct point *point, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	struct way_back way = { routine, location_registers(location) };
	struct map *answers = MAP_ENTER(&routine->image->arena, &routine->unfilled, KEY(way.registers), struct map);
	return point->address == routine->entry ||
	       code_search_back(routine, point->address, answers, look_for_entry, &way);
}

bool untracked_variable_may_be_elsewhere(const struct point *point, Dwarf_Die *variable,
                                         const struct stated_location *stated, const struct location *location)
{
	struct routine *routine = point->instance->routine;
	bool misses_assignments =
		!point->is_entry && has_option(routine->unit->producer, "-fno-var-tracking-assignments");
	if (!(misses_assignments || routine_is_untracked(routine)) || registers_are_empty(location_registers(location)))
		return false;
	if (point->is_entry)
		return true; /* of an inlined copy, which has yet to fill its homes */
	if (stated->is_listed && stated->from != routine->entry &&
	    (location->kind != LOCATION_REGISTER || register_is_overwritten(point, variable, location)))
		return true;
	const struct type *type = die_type(debug_info_of(routine->image), variable);
	if (location->kind == LOCATION_MEMORY)
		return !type_is_record(type) && type->kind != TYPE_ARRAY &&
		       !has_single_value(point->instance, variable);
	return !has_single_value(point->instance, variable) ||
	       (untracked_location_is_filled_later(routine, location) && may_be_unfilled(point, location));
}
