/*
 * Folded functions are symbols at one address, and so are aliases. What tells them apart is that each folded function
 * has a definition in the debug info: one without code if gcc did it, else one with this code.
 */
#include "dwarf/folding.h"

#include "base/search.h"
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

/* mold may drop the other's symbol. Then what is left is a second line sequence that starts at the address. */
static bool has_second_sequence(struct arena *arena, const struct routine *routine)
{
	uint8_t set_address[3 + sizeof(routine->entry)] = { 0, 1 + sizeof(routine->entry), DW_LNE_set_address };
	Elf_Data *lines = image_is_linked_by_mold(routine->image)
	                          ? debug_section(routine->unit->info->dwarf, ".debug_line")
	                          : NULL;
	memcpy(set_address + 3, &routine->entry, sizeof(routine->entry));
	return lines &&
	       search_bytes(arena, (struct haystack){ lines->d_buf, lines->d_size }, set_address, sizeof(set_address))
	                       .count > 1;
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
	for (size_t i = 0; i < count && !search.twin; i++) {
		search.symbol = symbols[i].name;
		size_t length;
		if (string_list_has(&tried, search.symbol) || symbol_clone_kind(search.symbol, &length) != CLONE_NONE)
			continue;
		PUSH(&arena, &tried, search.symbol);
		/* No kernel is linked so, and its debug info is long to search. */
		unit_list units = { 0 };
		if (routine->image->kind == IMAGE_PROGRAM && (count > 1 || image_is_linked_by_mold(routine->image)))
			units = units_naming(&arena, debug_info_of(routine->image), search.symbol, true);
		else
			PUSH(&arena, &units, routine->unit);
		FOR_EACH(unit, &units)
			unit_visit_functions(search.unit = *unit, look_for_twin, &search);
	}
	return !search.twin && has_second_sequence(&arena, routine) ? "another function" : search.twin;
}
