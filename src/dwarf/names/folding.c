/*
 * Folded functions are symbols at one address, and so are aliases. What tells them apart is that each folded function
 * has a definition in the debug info: one without code if gcc did it, else one with this code.
 * Seen with gcc 12: cxx_parts.cc, first::run. With gold, lld 14 and mold 1.10: linkers.c, bump_unsigned.
 */
#include "dwarf/names/folding.h"

#include "base/search.h"
#include "dwarf/names/globals.h"
#include "dwarf/unit_filter.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

struct twin_search {
	struct arena *arena;
	struct routine *routine;
	const char *symbol;
	struct unit *unit;
	const char *twin;
	Dwarf_Die definition; /* the twin's */
};

/* With LTO, the code is in a unit of its own, and each source's unit has definitions without code. */
static bool is_link_time_optimised(struct routine *routine)
{
	return die_origin(&routine->self.die).cu != routine->self.die.cu;
}

struct definition {
	Dwarf_Die die;
	const char *linkage_name; /* or NULL */
	bool has_code;
};

/* Of one unit's functions. Each C++ constructor has several symbols, so a unit is searched many times. */
struct definitions {
	struct arena *arena;
	VEC(struct definition) all;
};

static void add_definition(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	struct definitions *definitions = context;
	if ((!routine || die == routine) && !dwarf_hasattr(die, DW_AT_declaration))
		PUSH(definitions->arena, &definitions->all, { *die, die_linkage_name(die), routine != NULL });
}

static void try_as_twin(struct twin_search *search, Dwarf_Die *die, bool has_code)
{
	struct debug_info *info = search->unit->info;
	Dwarf_Die *own = &search->routine->self.die;
	struct routine *other = has_code ? routine_of_die(search->unit, die) : NULL;
	/* The forms of a constructor, and the copies of a header's static function, are one function in the source. */
	bool is_other =
		die_number(die, DW_AT_decl_line, 0) != die_number(own, DW_AT_decl_line, 0) ||
		die_file(info, die, DW_AT_decl_file) != die_file(info, own, DW_AT_decl_file) ||
		!same_text(die_qualified_name(search->arena, info, die), die_qualified_name(search->arena, info, own));
	bool is_by_linker = other && other->entry == search->routine->entry;
	bool is_by_gcc =
		!has_code && (search->unit == search->routine->unit || is_link_time_optimised(search->routine));
	if (is_other && (is_by_linker || is_by_gcc)) {
		search->twin = die_qualified_name(info->arena, info, die);
		search->definition = *die;
	}
}

static void look_for_twin(struct twin_search *search, struct unit *unit)
{
	search->unit = unit;
	if (!unit->definitions) {
		unit->definitions = ARENA_NEW(unit->info->arena, struct definitions);
		unit->definitions->arena = unit->info->arena;
		unit_visit_functions(unit, add_definition, unit->definitions);
	}
	FOR_EACH(each, &unit->definitions->all)
		if (each->linkage_name ? same_text(each->linkage_name, search->symbol)
		                       : die_is_of_symbol(unit->info, &each->die, search->symbol))
			try_as_twin(search, &each->die, each->has_code);
}

/*
 * mold may drop the other's symbol. Then what is left is a second line sequence that starts at the address.
 * Seen with mold 1.10 in test_a_function_that_mold_folded_without_a_symbol_is_noted.
 */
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

/* Two static functions can have one name. */
static bool is_only_own_symbol(struct routine *routine, const struct symbol *symbols, size_t count,
                               const struct symbol *symbol)
{
	size_t local_namesakes = 0;
	for (size_t i = 0; i < count; i++)
		local_namesakes += !symbols[i].is_global && same_text(symbols[i].name, symbol->name);
	return local_namesakes < 2 && die_is_of_symbol(routine->unit->info, &routine->self.die, symbol->name);
}

static unit_list units_for(struct arena *arena, struct routine *routine, const char *symbol)
{
	unit_list units = { 0 };
	AUTO_FREE char *demangled = symbol_demangle(symbol, false);
	const char *name = demangled ? path_last(demangled) : symbol;
	/* No kernel is linked with folding, and its debug info is long to search. */
	if (routine->image->kind == IMAGE_PROGRAM)
		return units_naming(arena, debug_info_of(routine->image),
		                    arena_strndup(arena, name, strcspn(name, "<[")), true);
	PUSH(arena, &units, routine->unit);
	return units;
}

const char *routine_folded_with(struct routine *routine)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct twin_search search = { .arena = &arena, .routine = routine };
	size_t count, length;
	const struct symbol *symbols = symbols_at(routine->image, routine->entry, &count);
	string_list tried = { 0 };
	if (!routine->self.has_die)
		return NULL;
	for (size_t i = 0; i < count && !search.twin; i++) {
		search.symbol = symbols[i].name;
		if (string_list_has(&tried, search.symbol) || symbol_clone_kind(search.symbol, &length) != CLONE_NONE ||
		    is_only_own_symbol(routine, symbols, count, &symbols[i]))
			continue;
		PUSH(&arena, &tried, search.symbol);
		unit_list units = units_for(&arena, routine, search.symbol);
		FOR_EACH(unit, &units)
			look_for_twin(&search, *unit);
	}
	return !search.twin && has_second_sequence(&arena, routine) ? "another function" : search.twin;
}

bool routine_stands_in_for(struct routine *routine, const struct symbol *symbol, Dwarf_Die *definition)
{
	size_t count;
	symbols_at(routine->image, routine->entry, &count);
	if (count < 2 || !routine->self.has_die ||
	    die_is_of_symbol(routine->unit->info, &routine->self.die, symbol->name))
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	struct twin_search search = { .arena = &arena, .routine = routine, .symbol = symbol->name };
	unit_list units = { 0 };
	if (is_link_time_optimised(routine))
		units = units_for(&arena, routine, symbol->name);
	else
		PUSH(&arena, &units, routine->unit);
	for (size_t i = 0; i < units.count && !search.twin; i++)
		look_for_twin(&search, units.items[i]);
	*definition = search.definition;
	return search.twin != NULL;
}
