#include "dwarf/names/function_index.h"

#include "dwarf/die.h"
#include "dwarf/word_index.h"
#include "image/symbol_names.h"
#include "image/symbols.h"

/* An index has to demangle every symbol, or walk every unit, where a scan only searches their bytes. */
enum { MOST_SCANS = 128 };

struct function_index {
	struct word_index symbols, die_names;
	function_die_list dies;
};

static struct function_index *index_of(struct debug_info *info)
{
	if (!info->functions)
		info->functions = ARENA_NEW(info->arena, struct function_index);
	return info->functions;
}

bool function_index_symbols(struct image *image, const struct name_pattern *pattern, number_list *indexes)
{
	if (!image->debug_info)
		return false; /* and it must not be opened for this */
	struct word_index *words = &index_of(image->debug_info)->symbols;
	if (pattern->is_glob || !word_index_serves(words, pattern->stem, MOST_SCANS) ||
	    starts_with(pattern->stem, "operator"))
		return false;
	const struct symbol_table *table = image_symbols(image);
	for (size_t i = 0; !words->is_filled && i < table->all.count; i++) {
		const struct symbol *symbol = &table->all.items[i];
		if (symbol->kind == SYMBOL_DATA)
			continue;
		AUTO_FREE char *demangled = symbol_demangle(symbol->name, false);
		word_index_add(&image->arena, words, symbol->name, i);
		word_index_add(&image->arena, words, demangled, i);
	}
	words->is_filled = true;
	*indexes = word_index_find(words, pattern->stem);
	return true;
}

static void add_die(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	struct unit *unit = context;
	struct function_index *index = unit->info->functions;
	const char *name = routine ? die_name(die) : NULL;
	if (!name)
		return;
	AUTO_FREE char *stem = xprintf("%.*s", (int)leading_word_length(name), name);
	word_index_add(unit->info->arena, &index->die_names, stem, index->dies.count);
	PUSH(unit->info->arena, &index->dies, { unit, *die, *routine });
}

bool function_index_dies(struct arena *arena, struct image *image, const struct name_pattern *pattern,
                         function_die_list *dies)
{
	struct debug_info *info = debug_info_of(image);
	struct function_index *index = index_of(info);
	if (!word_index_serves(&index->die_names, pattern->stem, MOST_SCANS))
		return false;
	for (size_t i = 0; !index->die_names.is_filled && i < info->units.count; i++)
		unit_visit_functions(&info->units.items[i], add_die, &info->units.items[i]);
	index->die_names.is_filled = true;
	number_list found = word_index_find(&index->die_names, pattern->stem);
	*dies = (function_die_list){ 0 };
	FOR_EACH(number, &found)
		PUSH(arena, dies, index->dies.items[*number]);
	return true;
}

void function_index_count_walks(struct debug_info *info, size_t units)
{
	enum { MOST_WHOLE_WALKS = 4 };
	struct word_index *names = &index_of(info)->die_names;
	if (units && names->scans < MOST_SCANS)
		names->scans += (unsigned)(MOST_SCANS / MOST_WHOLE_WALKS * units / info->units.count);
}
