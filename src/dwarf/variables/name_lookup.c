#include "dwarf/variables/name_lookup.h"

#include "base/intervals.h"
#include "dwarf/die.h"
#include "dwarf/types/definitions.h"

struct lookup {
	struct debug_info *info;
	const char *name;
	unsigned budget; /* scopes can import each other */
	Dwarf_Die found;
};

static bool look_in(struct lookup *lookup, Dwarf_Die scope);

static bool is_value(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_variable || tag == DW_TAG_member || tag == DW_TAG_enumerator ||
	       tag == DW_TAG_template_value_parameter;
}

/* A function's own variables are scope.c's. */
static bool is_named_value(const struct lookup *lookup, Dwarf_Die *die, bool in_function)
{
	bool is_local = in_function && dwarf_tag(die) == DW_TAG_variable;
	return is_value(die) && !is_local && same_text(die_name(die), lookup->name);
}

/* What it declares counts as declared beside it. */
static bool is_transparent(Dwarf_Die *die)
{
	if (dwarf_tag(die) == DW_TAG_enumeration_type)
		return !die_flag(die, DW_AT_enum_class);
	return dwarf_tag(die) == DW_TAG_namespace && (!die_name(die) || dwarf_hasattr(die, DW_AT_export_symbols));
}

/* A scope's children, as places among its declarations. A namespace may have thousands, and be asked as often. */
struct scope_index {
	struct map by_name;      /* to a number_list */
	number_list leads;       /* those through which any name may be found */
	struct intervals blocks; /* by address */
};

static bool is_lead(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_imported_declaration || tag == DW_TAG_imported_module || tag == DW_TAG_inheritance ||
	       is_transparent(die);
}

static void index_block(struct arena *arena, struct scope_index *index, Dwarf_Die *block, size_t place)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(block, at, &base, &start, &end)) > 0;)
		if (start < end)
			PUSH(arena, &index->blocks.all, { .first = start, .last = end - 1, .value = place });
}

static const struct scope_index *index_of(struct debug_info *info, Dwarf_Die *scope)
{
	bool is_new;
	struct scope_index *index = map_enter(info->arena, &info->scopes, KEY(scope->addr), sizeof(*index), &is_new);
	const die_list *children = die_declarations(info, scope);
	for (size_t i = 0; is_new && i < children->count; i++) {
		Dwarf_Die *child = &children->items[i];
		const char *name = is_value(child) ? die_name(child) : NULL;
		if (name) {
			number_list *places = MAP_ENTER(info->arena, &index->by_name, TEXT_KEY(name), number_list);
			PUSH(info->arena, places, i);
		} else if (is_lead(child)) {
			PUSH(info->arena, &index->leads, i);
		} else if (dwarf_tag(child) == DW_TAG_lexical_block) {
			index_block(info->arena, index, child, i);
		}
	}
	if (is_new)
		intervals_sort(&index->blocks);
	return index;
}

static bool look_at_child(struct lookup *lookup, Dwarf_Die *child, bool in_function)
{
	if (dwarf_hasattr(child, DW_AT_specification))
		return false; /* it is declared in another scope */
	lookup->found = *child;
	bool is_using =
		dwarf_tag(child) == DW_TAG_imported_declaration && die_reference(child, DW_AT_import, &lookup->found);
	return is_named_value(lookup, &lookup->found, in_function && !is_using) ||
	       (is_transparent(child) && look_in(lookup, *child));
}

static bool look_at_own(struct lookup *lookup, Dwarf_Die *scope)
{
	bool in_function = dwarf_tag(scope) == DW_TAG_subprogram || dwarf_tag(scope) == DW_TAG_lexical_block ||
	                   dwarf_tag(scope) == DW_TAG_inlined_subroutine;
	const die_list *children = die_declarations(lookup->info, scope);
	const struct scope_index *index = index_of(lookup->info, scope);
	const number_list *named = map_find(&index->by_name, TEXT_KEY(lookup->name)), *leads = &index->leads;
	size_t named_count = named ? named->count : 0;
	/* Both lists, in the order of the children. */
	for (size_t i = 0, j = 0; i < named_count || j < leads->count;) {
		bool takes_named = i < named_count && (j == leads->count || named->items[i] < leads->items[j]);
		if (look_at_child(lookup, &children->items[takes_named ? named->items[i++] : leads->items[j++]],
		                  in_function))
			return true;
	}
	return false;
}

static bool look_in(struct lookup *lookup, Dwarf_Die scope)
{
	Dwarf_Die other;
	if (lookup->budget == 0)
		return false;
	lookup->budget--;
	if (die_reference(&scope, DW_AT_signature, &other) ||
	    (die_is_record(&scope) && dwarf_hasattr(&scope, DW_AT_declaration) &&
	     record_definition(lookup->info, &scope, &other)))
		scope = other;
	if (look_at_own(lookup, &scope))
		return true;
	const die_list *children = die_declarations(lookup->info, &scope);
	const struct scope_index *index = index_of(lookup->info, &scope);
	FOR_EACH(place, &index->leads) {
		Dwarf_Die *child = &children->items[*place];
		int tag = dwarf_tag(child);
		bool leads_on = (tag == DW_TAG_inheritance && die_reference(child, DW_AT_type, &other) &&
		                 dwarf_peel_type(&other, &other) == 0) ||
		                (tag == DW_TAG_imported_module && die_reference(child, DW_AT_import, &other));
		if (leads_on && look_in(lookup, other))
			return true;
	}
	return false;
}

static bool look_in_blocks(struct lookup *lookup, Dwarf_Die *block, uint64_t address, unsigned depth)
{
	const die_list *children = die_declarations(lookup->info, block);
	AUTO_ARENA struct arena scratch = { 0 };
	number_list around = { 0 };
	intervals_find(&scratch, &index_of(lookup->info, block)->blocks, address, address, &around);
	SORT(&around, compare_leading_u64);
	FOR_EACH(place, &around)
		if (depth < DIE_MAX_DEPTH && look_in_blocks(lookup, &children->items[*place], address, depth + 1))
			return true;
	Dwarf_Die origin = die_origin(block);
	return look_in(lookup, *block) || (origin.addr != block->addr && look_in(lookup, origin));
}

enum name_meaning name_look_up(const struct point *point, const char *name, Dwarf_Die *found)
{
	enum { MOST_SCOPES = 1 << 16 };
	AUTO_ARENA struct arena arena = { 0 };
	struct lookup lookup = { debug_info_of(point->instance->routine->image), name, MOST_SCOPES, { 0 } };
	Dwarf_Die function = point->instance->die, origin, unit;
	if (!point->instance->has_die)
		return NAME_NOT_FOUND;
	origin = die_origin(&function);
	bool is_found = look_in_blocks(&lookup, &function, point->address, 0), is_near = is_found;
	die_list scopes = die_may_be_qualified(&origin) ? die_scopes(&arena, lookup.info, &function) : (die_list){ 0 };
	while (scopes.count && !is_found && lookup.budget) {
		Dwarf_Die scope = scopes.items[--scopes.count];
		is_near = dwarf_tag(&scope) != DW_TAG_namespace;
		is_found = look_in(&lookup, scope);
		/* A lambda stands in the definition of a method, and that outside its class. */
		if (dwarf_tag(&scope) == DW_TAG_subprogram)
			scopes = die_scopes(&arena, lookup.info, &scope);
	}
	if (!is_found && die_may_be_qualified(&origin) && dwarf_diecu(&origin, &unit, NULL, NULL)) {
		is_near = false;
		is_found = look_in(&lookup, unit);
	}
	*found = lookup.found;
	if (!is_found)
		return NAME_NOT_FOUND;
	if (dwarf_tag(found) == DW_TAG_member && !dwarf_hasattr(found, DW_AT_declaration))
		return NAME_FIELD;
	return is_near ? NAME_IN_NEAR_SCOPE : NAME_IN_NAMESPACE;
}
