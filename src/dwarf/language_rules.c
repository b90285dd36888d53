#include "dwarf/language_rules.h"

#include "dwarf/die.h"
#include "dwarf/optimised.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

/* The lowest line that has code of the copy's own, in the file where that code starts. */
static struct source_position first_own_line(const struct instance *copy)
{
	struct source_position first = { 0 };
	FOR_EACH(range, &copy->ranges) {
		const struct routine_rows *rows = routine_rows(copy->routine);
		for (const struct row *row = routine_row_at(copy->routine, range->start);
		     row && row < rows->all.items + rows->all.count && row->address < range->end; row++) {
			if (instance_at(copy->routine, MAX(row->address, range->start)) == copy &&
			    (!first.file || (row->position.file == first.file && row->position.line < first.line)))
				first = row->position;
		}
	}
	for (size_t i = 0; !first.file && i < routine_with_instances(copy->routine)->instances.count; i++)
		if (copy->routine->instances.items[i]->parent == copy)
			first = instance_called_from(copy->routine->instances.items[i]);
	return first;
}

static bool has_prologue(struct routine *routine)
{
	FOR_EACH(row, &routine_rows(routine)->all)
		if (row->ends_prologue && row->address > routine->entry)
			return true;
	return false;
}

/*
 * Go gives an inlined function no file, and Go 1.19 gives no function a line. A prologue is on that line, and so is the
 * first parameter. Failing those, it is the nearest line above the code that starts a function.
 * Seen with Go 1.19: go_lines.go.
 */
static struct source_position go_declaration(const struct instance *instance, struct source_position stated)
{
	struct source_position first = stated.file && stated.line ? stated : first_own_line(instance);
	stated.file = stated.file ? stated.file : first.file;
	if (stated.line || stated.file != first.file)
		return stated;
	Dwarf_Die die = instance->die;
	FOR_EACH_CHILD(child, &die)
		if (!stated.line && dwarf_tag(&child) == DW_TAG_formal_parameter)
			stated.line = (unsigned)die_number(&child, DW_AT_decl_line, 0);
	const struct row *entry = instance->parent ? NULL : routine_row_at(instance->routine, instance->entry);
	if (entry && has_prologue(instance->routine))
		stated.line = entry->position.line;
	bool is_closure = die_name(&die) && strstr(die_name(&die), ".func");
	const char *text;
	for (unsigned line = first.line;
	     !stated.line && (text = source_line(instance->routine->image, first.file, line)); line--)
		if (starts_with(text, "func ") || (is_closure && source_count_calls(text, "func")))
			stated.line = line;
	return stated;
}

static bool is_optimised_go(struct routine *routine)
{
	return !strstr(routine->unit->producer, " -N");
}

/* 1 if the parameter starts in a register, -1 if it has one slot of the frame throughout, else 0. */
static int sign_of_optimising(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) <= 0 || !count)
		return 0;
	bool is_in_register = (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) || ops->atom == DW_OP_regx;
	return is_in_register ? 1 : -(ops->atom == DW_OP_fbreg && count == 1);
}

/*
 * rustc does not record its flags. Unoptimised code has location lists too, for what is passed by address, and even a
 * few registers, so the unit's parameters are put to the vote. Seen with rustc 1.85 and 1.95: rust_parameters.rs.
 */
static bool is_optimised_rust(struct routine *routine)
{
	enum { DECISIVE = 32 };
	struct unit *unit = routine->unit;
	size_t count = unit->has_optimising_votes ? 0 : unit_with_functions(unit)->functions.count;
	for (size_t i = 0; i < count && abs(unit->optimising_votes) < DECISIVE; i++)
		FOR_EACH_CHILD(child, &unit->functions.items[i].die)
			if (dwarf_tag(&child) == DW_TAG_formal_parameter)
				unit->optimising_votes += sign_of_optimising(&child);
	unit->has_optimising_votes = true;
	return unit->optimising_votes ? unit->optimising_votes > 0 : routine_has_location_list(routine);
}

static const struct language_rules all_rules[LANGUAGE_OTHER + 1] = {
	[LANGUAGE_RUST] = { .is_optimised = is_optimised_rust, .scope_start = SCOPE_STARTS_AFTER_LINE_IF_HIDING },
	[LANGUAGE_GO] = { .is_optimised = is_optimised_go,
	                  .complete_declaration = go_declaration,
	                  .scope_start = SCOPE_STARTS_AFTER_LINE,
	                  .always_has_signatures = true,
	                  .keeps_functions_whole = true,
	                  .keeps_calls = true,
	                  .spills_under_old_lines = true,
	                  .drops_empty_copies = true,
	                  .gives_loops_own_lines = true,
	                  .lists_results = true },
};

const struct language_rules *routine_rules(const struct routine *routine)
{
	return &all_rules[routine->unit ? routine->unit->language : LANGUAGE_UNSTATED];
}

unsigned go_release(const struct unit *unit)
{
	const char *version = strstr(unit->producer, "go1.");
	return version ? (unsigned)strtoul(version + strlen("go1."), NULL, 10) : 0;
}

bool go_is_too_old(const struct unit *unit)
{
	unsigned release = unit && unit->language == LANGUAGE_GO ? go_release(unit) : 0;
	return release && release < 17;
}
