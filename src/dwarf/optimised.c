#include "dwarf/optimised.h"

#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/rows.h"

static bool has_location_list(Dwarf_Die *parent, bool at_any_depth, unsigned depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	FOR_EACH_CHILD(child, parent) {
		if (dwarf_attr(&child, DW_AT_location, &attribute) && dwarf_formblock(&attribute, &block) != 0)
			return true;
		if (at_any_depth && depth < DIE_MAX_DEPTH && has_location_list(&child, true, depth + 1))
			return true;
	}
	return false;
}

bool routine_has_location_list(struct routine *routine)
{
	return has_location_list(&routine->self.die, true, 0);
}

static bool has_optimising_flag(const struct unit *unit)
{
	enum optimisation level = unit_optimisation(unit);
	return level == OPTIMISATION_FOR_DEBUGGING || level == OPTIMISATION_FULL;
}

static bool judge_optimised(struct routine *routine)
{
	Dwarf_Die *die = &routine->self.die;
	if (!routine->self.has_die)
		return true;
	if (routine_rules(routine)->is_optimised && !routine->unit->by_gcc)
		return routine_rules(routine)->is_optimised(routine);
	if (routine->unit->by_gcc)
		return has_optimising_flag(routine->unit) || has_location_list(die, false, 0) ||
		       routine_rows(routine)->marks_statements;
	return dwarf_hasattr(die, DW_AT_call_all_calls) || dwarf_hasattr(die, DW_AT_GNU_all_call_sites) ||
	       has_optimising_flag(routine->unit);
}

bool routine_is_optimised(struct routine *routine)
{
	if (!routine->has_is_optimised)
		routine->is_optimised = judge_optimised(routine);
	routine->has_is_optimised = true;
	return routine->is_optimised;
}

static bool describes_types(Dwarf_Die *parent, unsigned depth)
{
	FOR_EACH_CHILD(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_base_type || tag == DW_TAG_imported_unit || dwarf_hasattr(&child, DW_AT_type) ||
		    (tag == DW_TAG_namespace && depth < DIE_MAX_DEPTH && describes_types(&child, depth + 1)))
			return true;
	}
	return false;
}

static bool unit_describes_types(struct debug_info *info, Dwarf_Die *unit)
{
	bool is_new, *does = map_enter(info->arena, &info->typed_units, KEY(unit->addr), sizeof(*does), &is_new);
	if (is_new)
		*does = describes_types(unit, 0);
	return *does;
}

bool instance_has_signature(const struct instance *instance)
{
	Dwarf_Die die = instance->die, unit;
	if (!instance->has_die)
		return false;
	die = die_origin(&die);
	return die_flag(&die, DW_AT_prototyped) || routine_rules(instance->routine)->always_has_signatures ||
	       dwarf_hasattr_integrate(&die, DW_AT_type) ||
	       (dwarf_diecu(&die, &unit, NULL, NULL) &&
	        unit_describes_types(debug_info_of(instance->routine->image), &unit));
}
