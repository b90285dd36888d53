/*
 * Folded functions are symbols at one address, and so are aliases. What tells them apart is that each folded function
 * has a definition in the debug info: one without code if gcc did it, else one with this code.
 */
#include "dwarf/folding.h"

#include "dwarf/globals.h"
#include "dwarf/unit_filter.h"
#include "image/symbols.h"

struct twin_search {
	struct routine *routine;
	const char *symbol;
	struct unit *unit;
	const char *twin;
};

static void look_for_twin(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	struct twin_search *search = context;
	const char *name = die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
	Dwarf_Die *own = &search->routine->self.die;
	if ((routine && die != routine) || dwarf_hasattr(die, DW_AT_declaration) || !same_text(name, search->symbol))
		return;
	struct routine *other = routine ? routine_of_die(search->unit, die) : NULL;
	bool is_by_linker = other && other != search->routine && other->entry == search->routine->entry;
	bool is_by_gcc = !routine && search->unit == search->routine->unit && !same_text(die_name(die), die_name(own));
	if (is_by_linker || is_by_gcc)
		search->twin = die_name(die);
}

const char *routine_folded_with(struct routine *routine)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct twin_search search = { .routine = routine };
	size_t count;
	const struct symbol *symbols = symbols_at(routine->image, routine->entry, &count);
	string_list tried = { 0 };
	if (!routine->self.has_die)
		return NULL;
	PUSH(&arena, &tried,
	     die_linkage_name(&routine->self.die) ? die_linkage_name(&routine->self.die)
	                                          : die_name(&routine->self.die));
	for (size_t i = 0; i < count && count > 1 && !search.twin; i++) {
		search.symbol = symbols[i].name;
		if (string_list_has(&tried, search.symbol))
			continue;
		PUSH(&arena, &tried, search.symbol);
		/* No kernel is linked so, and its debug info is long to search. */
		unit_list units = { 0 };
		if (routine->image->kind == IMAGE_PROGRAM)
			units = units_naming(&arena, debug_info_of(routine->image), search.symbol, true);
		else
			PUSH(&arena, &units, routine->unit);
		FOR_EACH(unit, &units)
			unit_visit_functions(search.unit = *unit, look_for_twin, &search);
	}
	return search.twin;
}
