/* Symbols know the aliases, versions and IFUNCs; DWARF knows the inlined copies. Both are asked. */
#include "dwarf/names/functions.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/code.h"
#include "dwarf/die.h"
#include "dwarf/names/die_match.h"
#include "dwarf/names/function_index.h"
#include "dwarf/names/globals.h"
#include "dwarf/names/go_wrappers.h"
#include "dwarf/names/polls.h"
#include "dwarf/names/rust_names.h"
#include "dwarf/names/wrappers.h"
#include "dwarf/unit_filter.h"
#include "image/go/program.h"
#include "image/relocations.h"
#include "image/symbol_names.h"
#include "image/symbols.h"
#include "image/unwind_bounds.h"

struct finder {
	struct arena *arena;
	struct image *image;
	const struct function_query *query;
	struct name_pattern pattern;
	copy_list copies;
	address_list resolvers; /* of the IFUNCs that matched */
	enum name_match match;  /* of the symbol or DIE at hand */
	/* While DWARF is searched: */
	const struct function_copy *alias; /* whose inlined copies are wanted, if not the pattern's */
	struct unit *unit;
	number_list namesakes; /* offsets of the DIEs that have the name */
	struct map matches;    /* by origin, which all of a function's inlined copies share */
};

static void add_copy(struct finder *finder, const struct instance *instance, const char *name, bool by_ifunc)
{
	const char *file = finder->query->file ? instance_declared(instance).file : NULL;
	if (finder->query->file && !(file && source_path_matches(finder->query->file, file)))
		return;
	PUSH(finder->arena, &finder->copies,
	     { .instance = instance,
	       .name = name,
	       .match = finder->match,
	       .by_ifunc = by_ifunc,
	       .by_symbol = !finder->unit });
}

static bool starts_function(struct image *image, uint64_t address)
{
	const struct symbol *symbol = symbol_containing(image, address);
	uint64_t start, end;
	return symbol ? symbol->address == address && symbol->kind == SYMBOL_FUNCTION
	              : image_unwind_bounds(image, address, &start, &end) && start == address;
}

/* A resolver takes the address of each implementation that it may choose, perhaps in a helper. */
static void add_implementations(struct finder *finder, struct routine *resolver, const char *name, unsigned helpers)
{
	FOR_EACH(instruction, &routine_code(resolver)->instructions) {
		uint64_t address = instruction->refers_to;
		if (address && instruction->reads_memory && instruction->flow == FLOW_NEXT)
			address = image_stored_pointer(finder->image, address);
		if (address && image_is_code(finder->image, address) && starts_function(finder->image, address)) {
			struct routine *routine = routine_containing(finder->image, address);
			if (routine && routine->entry == address)
				add_copy(finder, &routine->self, name, true);
		}
		if (helpers && instruction->target && !ranges_contain(&resolver->self.ranges, instruction->target) &&
		    symbol_containing(finder->image, instruction->target))
			add_implementations(finder, routine_containing(finder->image, instruction->target), name,
			                    helpers - 1);
	}
}

static enum language language_of_mangled(const char *name)
{
	return is_rust_symbol(name) ? LANGUAGE_RUST : starts_with(name, "_Z") ? LANGUAGE_CXX : LANGUAGE_UNSTATED;
}

/* The name under which the symbol matches, or NULL. Sets finder->match. */
static const char *match_symbol(struct finder *finder, const struct symbol *symbol)
{
	const struct name_pattern *pattern = &finder->pattern;
	enum language language = symbol->is_go ? LANGUAGE_GO : LANGUAGE_UNSTATED;
	if (symbol->kind == SYMBOL_DATA || (pattern->version && !same_text(pattern->version, symbol->version)) ||
	    !name_pattern_may_match_mangled(pattern, language, symbol->name))
		return NULL;
	AUTO_FREE char *demangled = symbol_demangle(symbol->name, false);
	AUTO_FREE char *method = thunk_method_name(symbol->name);
	finder->match = NAME_LITERAL;
	if (same_text(symbol->name, pattern->name))
		return demangled ? arena_strdup(finder->arena, demangled) : symbol->name;
	size_t length;
	if (symbol_suffix(symbol, &length) == CLONE_PIECE || (starts_with(symbol->name, "_ZT") && !method) ||
	    (finder->image->kind != IMAGE_PROGRAM && starts_with(symbol->name, "__pfx_")))
		return NULL;
	AUTO_FREE char *plain = xprintf("%.*s", (int)length, symbol->name);
	const char *name = method ? method : demangled ? demangled : plain;
	enum name_match by_name =
		starts_with(pattern->name, "_Z") && !pattern->parameters &&
				name_pattern_matches_literally(pattern, plain)
			? NAME_LITERAL
			: name_pattern_match(pattern, demangled ? language_of_mangled(plain) : language, name);
	enum name_match by_parameters = by_name ? name_pattern_match_parameters(pattern, symbol->name) : NAME_DIFFERS;
	finder->match = MIN(by_name, by_parameters);
	return finder->match ? arena_strdup(finder->arena, name) : NULL;
}

static bool search_symbols(struct finder *finder, bool old_versions)
{
	bool found = false;
	const struct symbol_table *table = image_symbols(finder->image);
	number_list candidates;
	bool is_indexed = function_index_symbols(finder->image, &finder->pattern, &candidates);
	for (size_t i = 0; i < (is_indexed ? candidates.count : table->all.count); i++) {
		const struct symbol *symbol = &table->all.items[is_indexed ? candidates.items[i] : i];
		const char *name = symbol->is_old_version == old_versions ? match_symbol(finder, symbol) : NULL;
		if (!name)
			continue;
		found = true;
		struct routine *routine = routine_of_symbol(finder->image, symbol);
		size_t before = finder->copies.count;
		if (symbol->kind == SYMBOL_FUNCTION) {
			add_copy(finder, &routine->self, name, false);
			if (finder->copies.count > before)
				finder->copies.items[before].symbol = symbol;
			continue;
		}
		PUSH(finder->arena, &finder->resolvers, symbol->address);
		add_implementations(finder, routine, name, 2);
		if (finder->copies.count == before && !finder->query->file)
			note(finder->image->set->notes,
			     "%s in %s is an IFUNC whose implementations cannot be found; name them instead", name,
			     finder->image->name);
	}
	return found;
}

static enum name_match match_die(struct finder *finder, Dwarf_Die *die)
{
	if (finder->alias)
		return finder->alias->match;
	Dwarf_Die origin = die_origin(die);
	if (origin.addr == die->addr)
		return die_match_name(&finder->pattern, finder->unit, die);
	bool is_new;
	enum name_match *match = map_enter(finder->arena, &finder->matches, KEY(origin.addr), sizeof(*match), &is_new);
	if (is_new)
		*match = die_match_name(&finder->pattern, finder->unit, die);
	return *match;
}

static const struct instance *instance_of_die(struct routine *routine, const Dwarf_Die *die)
{
	FOR_EACH(instance, &routine_with_instances(routine)->instances)
		if ((*instance)->die.addr == die->addr)
			return *instance;
	return NULL;
}

static void add_instance(struct finder *finder, const struct instance *instance)
{
	if (finder->alias) {
		if (instances_share_source(instance, finder->alias->instance))
			add_copy(finder, instance, finder->alias->name, false);
		return;
	}
	enum name_match by_parameters = instance_match_parameters(&finder->pattern, instance);
	finder->match = MIN(finder->match, by_parameters);
	if (finder->match)
		add_copy(finder, instance, instance_name(finder->arena, instance), false);
}

/* The name comes first: to find a DIE's routine can take far longer. */
static void consider(void *context, Dwarf_Die *die, Dwarf_Die *routine_die)
{
	struct finder *finder = context;
	const struct name_pattern *pattern = &finder->pattern;
	const char *last = die_name(die);
	if (!last || !name_pattern_may_match_last(pattern, finder->unit->language, last) ||
	    (pattern->is_glob && !pattern->stem && finder->unit->language == LANGUAGE_C &&
	     !text_matches(pattern->name, last)))
		return;
	if (dwarf_tag(die) == DW_TAG_subprogram)
		PUSH(finder->arena, &finder->namesakes, dwarf_dieoffset(die));
	if (!routine_die || (die != routine_die && finder->query->skips_inlined))
		return;
	finder->match = match_die(finder, die);
	struct routine *routine = finder->match ? routine_of_die(finder->unit, routine_die) : NULL;
	if (!routine)
		return;
	const struct instance *instance = die == routine_die ? &routine->self : instance_of_die(routine, die);
	if (instance && instance->has_die && (!instance->is_piece || finder->query->with_pieces) &&
	    !number_list_has(&finder->resolvers, routine->entry))
		add_instance(finder, instance);
}

static void search_dwarf(struct finder *finder)
{
	function_die_list candidates;
	if (function_index_dies(finder->arena, finder->image, &finder->pattern, &candidates)) {
		FOR_EACH(candidate, &candidates) {
			bool is_routine = candidate->die.addr == candidate->routine.addr;
			finder->unit = candidate->unit;
			consider(finder, &candidate->die, is_routine ? &candidate->die : &candidate->routine);
		}
		return;
	}
	struct debug_info *info = debug_info_of(finder->image);
	bool is_go = finder->pattern.may_be_go && image_go_program(finder->image);
	const char *stem = is_go ? finder->pattern.go_stem : finder->pattern.stem;
	unit_list units = units_naming(finder->arena, info, stem ? stem : "", true);
	bool may_be_afar = units.count && units.count < info->units.count && units_share_origins(info);
	for (size_t i = 0; i < units.count; i++) {
		finder->unit = units.items[i];
		unit_visit_functions(finder->unit, consider, finder);
		if (may_be_afar && i + 1 == units.count && finder->namesakes.count) {
			units_add_referring(finder->arena, info, &finder->namesakes, &units);
			finder->namesakes.count = 0;
		}
	}
	function_index_count_walks(info, units.count);
}

static void search_polls(struct finder *finder)
{
	FOR_EACH(each, image_polls(finder->image)) {
		struct function_die poll = *each;
		finder->unit = poll.unit;
		finder->match = die_match_poll(&finder->pattern, poll.unit, &poll.die);
		struct routine *routine = finder->match ? routine_of_die(poll.unit, &poll.routine) : NULL;
		if (!routine)
			continue;
		const struct instance *instance =
			poll.die.addr == poll.routine.addr ? &routine->self : instance_of_die(routine, &poll.die);
		size_t count = finder->copies.count;
		if (instance && instance->has_die && !(instance->parent && finder->query->skips_inlined))
			add_copy(finder, instance, poll_owner_name(finder->arena, &poll.die), false);
		if (finder->copies.count > count)
			finder->copies.items[count].is_poll = true;
	}
}

/* malloc is __libc_malloc in the debug info, and is inlined under that name. */
static void search_aliases(const struct finder *finder, copy_list *copies)
{
	for (size_t i = 0, count = copies->count; i < count; i++) {
		struct function_copy alias = copies->items[i];
		Dwarf_Die die = alias.instance->die;
		const char *last = alias.instance->has_die ? die_name(&die) : NULL;
		if (!last || alias.by_ifunc || alias.instance->is_piece ||
		    !dwarf_hasattr(&die, DW_AT_abstract_origin) ||
		    (!finder->pattern.version &&
		     name_pattern_may_match_last(&finder->pattern, alias.instance->routine->unit->language, last)))
			continue;
		struct finder inner = *finder;
		inner.pattern = name_pattern_parse(finder->arena, last, false);
		inner.alias = &alias;
		inner.copies = *copies;
		search_dwarf(&inner);
		*copies = inner.copies;
	}
}

static bool is_own_name(const struct function_copy *copy)
{
	const struct symbol *symbol = copy->instance->routine->symbol;
	return symbol && same_text(symbol->name, copy->name);
}

static int compare_copies(const void *left, const void *right)
{
	const struct function_copy *a = left, *b = right;
	int order = compare_u64(a->instance->routine->entry, b->instance->routine->entry);
	order = order ? order : compare_u64(a->instance->parent != NULL, b->instance->parent != NULL);
	order = order ? order : compare_u64((uintptr_t)a->instance->die.addr, (uintptr_t)b->instance->die.addr);
	order = order ? order : compare_u64(a->is_poll, b->is_poll);
	order = order ? order : compare_u64(b->match, a->match);
	order = order ? order : (int)is_own_name(b) - (int)is_own_name(a);
	return order ? order : compare_u64(strlen(a->name), strlen(b->name));
}

/* Folded functions are routines with one entry. One is probed: the first that the debug info calls by the name. */
static const struct routine *choose_routine(const struct function_copy *copies, size_t count, const char **twin)
{
	const struct function_copy *chosen = copies;
	*twin = NULL;
	for (const struct function_copy *copy = copies; copy < copies + count; copy++) {
		if (!copy->by_symbol && chosen->by_symbol)
			chosen = copy;
		else if (!copy->by_symbol && copy->instance->routine != chosen->instance->routine &&
		         !instances_share_source(&copy->instance->routine->self, &chosen->instance->routine->self))
			*twin = copy->name;
	}
	return chosen->instance->routine;
}

static void drop_loose_if_any_fits(copy_list *copies)
{
	bool any_fits = false;
	FOR_EACH(copy, copies)
		any_fits |= copy->match > NAME_LOOSE;
	KEEP_IF(copy, copies, copy->match > NAME_LOOSE || !any_fits);
}

copy_list functions_find(struct arena *arena, struct image *image, const struct function_query *query)
{
	struct finder finder = { .arena = arena, .image = image, .query = query };
	finder.pattern = name_pattern_parse(arena, query->name, query->in_any_namespace);
	if (!search_symbols(&finder, false) || finder.pattern.version || finder.pattern.is_glob)
		search_symbols(&finder, true);
	search_aliases(&finder, &finder.copies);
	if (!finder.pattern.version)
		search_dwarf(&finder);
	if (query->with_polls)
		search_polls(&finder);
	drop_loose_if_any_fits(&finder.copies);
	SORT(&finder.copies, compare_copies);
	copy_list copies = { 0 };
	bool is_by_mangled_name = starts_with(finder.pattern.name, "_Z");
	for (size_t first = 0, end = 0; first < finder.copies.count; first = end) {
		const struct function_copy *group = &finder.copies.items[first];
		while (end < finder.copies.count &&
		       finder.copies.items[end].instance->routine->entry == group->instance->routine->entry)
			end++;
		const char *twin;
		const struct routine *routine = choose_routine(group, end - first, &twin);
		for (const struct function_copy *copy = group; copy < group + (end - first); copy++) {
			bool is_repeat = copy > group && copy[-1].instance == copy->instance &&
			                 copy[-1].is_poll == copy->is_poll;
			if (copy->instance->routine != routine || is_repeat ||
			    (!is_by_mangled_name && instance_is_wrapper(copy->instance)))
				continue;
			PUSH(arena, &copies, *copy);
			copies.items[copies.count - 1].folded_with = twin;
		}
	}
	copies_drop_go_wrappers(&copies);
	return copies;
}

/* With cgo and -w, there may be debug info for the C alone. */
static bool has_go_units(struct image *image)
{
	FOR_EACH(unit, &debug_info_of(image)->units)
		if (unit_load(unit)->language == LANGUAGE_GO)
			return true;
	return false;
}

string_list functions_inlined_unseen(struct arena *arena, struct image *image, const struct function_query *query,
                                     enum name_match at_least)
{
	string_list found = { 0 };
	if (query->skips_inlined || !image_go_program(image) || has_go_units(image))
		return found;
	const string_list *names = go_inlined_names(image);
	if (!names) {
		note(image->set->notes, "the inlined calls in %s cannot be read, so some calls may not be counted",
		     image->name);
		return found;
	}
	struct name_pattern pattern = name_pattern_parse(arena, query->name, query->in_any_namespace);
	FOR_EACH(name, names)
		if (name_pattern_may_match_mangled(&pattern, LANGUAGE_GO, *name) &&
		    name_pattern_match(&pattern, LANGUAGE_GO, *name) >= at_least)
			PUSH(arena, &found, *name);
	return found;
}

static void offer_die(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	if (routine && die_name(die))
		nearest_offer(context, die_name(die));
}

void functions_offer_names(struct arena *arena, struct image *image, struct nearest *nearest)
{
	enum { FEW_UNITS = 200 };
	FOR_EACH(symbol, &image_symbols(image)->all) {
		if (symbol->kind == SYMBOL_DATA)
			continue;
		AUTO_FREE char *demangled = symbol_demangle(symbol->name, false);
		const char *name = demangled && !strstr(nearest->wanted, "::") ? path_last(demangled) : demangled;
		nearest_offer(nearest, name ? arena_strdup(arena, name) : symbol->name);
	}
	struct debug_info *info = debug_info_of(image);
	for (size_t i = 0; i < info->units.count && info->units.count <= FEW_UNITS; i++)
		unit_visit_functions(&info->units.items[i], offer_die, nearest);
}
