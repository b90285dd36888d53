#include "dwarf/names/globals.h"

#include "dwarf/die.h"
#include "dwarf/unit_filter.h"
#include "dwarf/word_index.h"

const char *path_last(const char *path)
{
	const char *last = path;
	int depth = 0;
	for (const char *at = path; *at; at++) {
		if (depth == 0 && at == last && starts_with(at, "operator"))
			break;
		depth += (*at == '<' || *at == '(') - ((*at == '>' && at > path && at[-1] != '-') || *at == ')');
		if (depth == 0 && at[0] == ':' && at[1] == ':')
			last = ++at + 1;
	}
	return last;
}

bool path_ends_with(const char *path, const char *tail)
{
	if (starts_with(tail, "::"))
		return same_text(path, tail + 2);
	size_t before = strlen(path) - strlen(tail);
	return ends_with(path, tail) && (before == 0 || (before >= 2 && path[before - 1] == ':'));
}

struct search {
	struct arena *arena;
	struct debug_info *info;
	const struct global_query *query;
	const char *last;
	bool follows_imports;
	struct map imported; /* the set of the units that were */
	die_list found;
};

static bool is_wanted(struct search *search, Dwarf_Die *die)
{
	const struct global_query *query = search->query;
	if (!query->accept(die) || !die_name(die))
		return false;
	if (query->name && !same_text(die_name(die), search->last))
		return false;
	return !query->name || search->last == query->name ||
	       path_ends_with(die_qualified_name(search->arena, search->info, die), query->name) ||
	       path_ends_with(die_name_as_written(search->arena, search->info, die), query->name);
}

static void search_children(struct search *search, Dwarf_Die *parent, bool classes_are_scopes, unsigned depth)
{
	if (depth > DIE_MAX_DEPTH)
		return;
	FOR_EACH_CHILD(child, parent) {
		if (search->found.count >= search->query->limit)
			return;
		if (is_wanted(search, &child))
			PUSH(search->arena, &search->found, child);
		int tag = dwarf_tag(&child);
		Dwarf_Die imported;
		if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_common_block ||
		    tag == DW_TAG_enumeration_type || (die_is_record(&child) && classes_are_scopes)) {
			search_children(search, &child, classes_are_scopes, depth + 1);
		} else if (tag == DW_TAG_imported_unit && search->follows_imports &&
		           die_reference(&child, DW_AT_import, &imported) &&
		           map_add(search->arena, &search->imported, KEY(imported.addr))) {
			search_children(search, &imported, classes_are_scopes, depth + 1);
		}
	}
}

static struct search begin_search(struct arena *arena, struct debug_info *info, const struct global_query *query)
{
	return (struct search){
		.arena = arena, .info = info, .query = query, .last = query->name ? path_last(query->name) : NULL
	};
}

static void search_unit(struct search *search, Dwarf_Die *unit)
{
	search_children(search, unit, die_may_be_qualified(unit), 0);
}

static die_list scan_unit(struct arena *arena, struct unit *unit, const struct global_query *query)
{
	struct search search = begin_search(arena, unit->info, query);
	search.follows_imports = true;
	search_unit(&search, &unit_load(unit)->die);
	return search.found;
}

struct global_index {
	struct word_index names;
	die_list dies;
};

static bool accept_any(Dwarf_Die *die)
{
	(void)die;
	return true;
}

static void fill_index(struct unit *unit, struct global_index *index)
{
	struct global_query everything = { NULL, accept_any, SIZE_MAX };
	index->dies = scan_unit(unit->info->arena, unit, &everything);
	for (size_t i = 0; i < index->dies.count; i++)
		word_index_add(unit->info->arena, &index->names, die_name(&index->dies.items[i]), i);
	index->names.is_filled = true;
}

die_list globals_in_unit(struct arena *arena, struct unit *unit, const struct global_query *query)
{
	enum { MOST_SCANS = 8 };
	struct search search = begin_search(arena, unit->info, query);
	if (!unit->globals)
		unit->globals = ARENA_NEW(unit->info->arena, struct global_index);
	struct global_index *index = unit->globals;
	if (!word_index_serves(&index->names, search.last, MOST_SCANS))
		return scan_unit(arena, unit, query);
	if (!index->names.is_filled)
		fill_index(unit, index);
	number_list candidates = word_index_find(&index->names, search.last);
	FOR_EACH(number, &candidates)
		if (search.found.count < query->limit && is_wanted(&search, &index->dies.items[*number]))
			PUSH(arena, &search.found, index->dies.items[*number]);
	return search.found;
}

/* Type units, and the partial units of dwz's shared file, are not among the image's units. */
static void search_other_units(struct search *search, Dwarf *dwarf, uint8_t wanted_type)
{
	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; dwarf && dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;)
		if (type == wanted_type && die.addr)
			search_unit(search, &die);
}

die_list globals_anywhere(struct arena *arena, struct debug_info *info, const struct global_query *query)
{
	struct search search = begin_search(arena, info, query);
	if (!info->dwarf)
		return search.found;
	unit_list units = units_naming(arena, info, search.last ? search.last : "", false);
	if (units_share_origins(info))
		units = units_all(arena, info);
	FOR_EACH(unit, &units)
		if (search.found.count < query->limit)
			search_unit(&search, &unit_load(*unit)->die);
	search_other_units(&search, info->dwarf, DW_UT_type);
	search_other_units(&search, dwarf_getalt(info->dwarf), DW_UT_partial);
	return search.found;
}
