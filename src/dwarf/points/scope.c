/*
 * A local is in scope from its declaration on, where its block has the point's address. In optimised code a block's
 * addresses are no sure guide to its lines, so it is also in scope up to the last line that has code in the block.
 * Where the two disagree, and another variable has its name, the name is ambiguous.
 *
 * Only the blocks around the point are looked at: a function may have thousands, and a probe in each.
 */
#include "dwarf/points/scope.h"

#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/optimised.h"

static bool goes_by_line(const struct point *point)
{
	return point->line && routine_is_optimised(point->instance->routine);
}

/*
 * In Go and Rust a variable's scope begins after its declaration, so that `err := wrap(err)` reads the outer one. A Go
 * parameter moves to the heap only after the entry.
 */
static bool is_declared_by(const struct point *point, const struct local *local)
{
	enum scope_start start = routine_rules(point->instance->routine)->scope_start;
	if (local->variable.is_captured || (start == SCOPE_STARTS_AFTER_LINE && point->is_entry))
		return local->variable.is_captured;
	bool begins_after = start == SCOPE_STARTS_AFTER_LINE ||
	                    (start == SCOPE_STARTS_AFTER_LINE_IF_HIDING && local->hides_another);
	return !point->line || local->decl_line < point->line ||
	       (local->decl_line == point->line && (!begins_after || point->line_has_run));
}

/* The places of the locals that may be in scope, sorted; some come twice. */
static number_list find_candidates(struct arena *scratch, const struct point *point, const struct locals *locals)
{
	number_list blocks = { 0 }, places = { 0 };
	PUSH(scratch, &blocks, 0);
	intervals_find(scratch, &locals->by_address, point->address, point->address, &blocks);
	if (locals->blocks.count > 1 && goes_by_line(point))
		intervals_find(scratch, locals_by_line(point->instance), point->line, point->line, &blocks);
	FOR_EACH(block, &blocks) {
		FOR_EACH(place, &locals->blocks.items[*block]->locals) {
			PUSH(scratch, &places, *place);
			/* So that names are listed in one order, at whichever point. */
			const struct local_name *name =
				map_find(&locals->names, TEXT_KEY(locals->all.items[*place].variable.name));
			if (name->first != *place)
				PUSH(scratch, &places, name->first);
		}
	}
	SORT(&places, compare_leading_u64);
	return places;
}

static struct variable as_seen_from(const struct point *point, const struct local *local)
{
	const struct block *block = local->block;
	bool has_code = block && block->ranges.count;
	bool has_address = has_code ? ranges_contain(&block->ranges, point->address) : block != NULL;
	bool has_line = has_code && goes_by_line(point) ? point->line <= block->last_line : has_address;
	struct variable variable = local->variable;
	variable.is_visible = is_declared_by(point, local) && (has_address || has_line);
	variable.is_ambiguous = has_address != has_line;
	variable.is_off_address = !has_address;
	return variable;
}

static bool is_declared_alike(const struct variable *left, const struct variable *right)
{
	Dwarf_Die a = left->die, b = right->die;
	return left->depth == right->depth && left->is_on_heap == right->is_on_heap && !left->is_parameter &&
	       !left->is_extern && left->is_concrete && right->is_concrete &&
	       die_number(&a, DW_AT_decl_line, 0) == die_number(&b, DW_AT_decl_line, 0) &&
	       dwarf_hasattr(&a, DW_AT_location) && dwarf_hasattr(&b, DW_AT_location);
}

static bool shadows(const struct variable *inner, const struct variable *outer)
{
	return inner->is_visible != outer->is_visible ? inner->is_visible : variable_is_deeper(inner, outer);
}

/* The variables of one name, in the order of the list. */
typedef VEC(struct variable *) namesake_list;

/* The doubt goes to the variable that the address picks, whose type is the likelier to suit the user's expression. */
static void pass_doubt_outwards(struct variable *inner, const namesake_list *namesakes)
{
	if (!inner->is_ambiguous || !inner->is_off_address || !inner->is_visible || inner->is_extern)
		return;
	bool is_passed = false;
	FOR_EACH(outer, namesakes) {
		if ((*outer)->is_visible && !(*outer)->is_off_address && shadows(inner, *outer)) {
			(*outer)->is_ambiguous = true;
			is_passed = true;
		}
	}
	inner->is_visible = !is_passed;
}

/* Doubt about a block's extent matters only where it would decide between two variables. */
static void settle_namesakes(struct arena *scratch, const namesake_list *namesakes)
{
	namesake_list visible = { 0 };
	FOR_EACH(variable, namesakes)
		if ((*variable)->is_visible)
			PUSH(scratch, &visible, *variable);
	FOR_EACH(each, namesakes) {
		struct variable *variable = *each;
		bool has_rival = visible.count > (variable->is_visible ? 1 : 0);
		variable->has_namesake |= namesakes->count > 1;
		variable->is_ambiguous &= has_rival;
		for (size_t i = 0; variable->is_visible && !variable->is_ambiguous && i < visible.count; i++)
			variable->is_ambiguous =
				visible.items[i] != variable && is_declared_alike(variable, visible.items[i]);
	}
	KEEP_IF(variable, &visible, !(*variable)->is_off_address);
	FOR_EACH(variable, namesakes)
		pass_doubt_outwards(*variable, &visible);
}

static void settle_shadowing(struct arena *scratch, const struct scope *scope)
{
	struct map by_name = { 0 };
	VEC(namesake_list *) groups = { 0 };
	FOR_EACH(variable, scope) {
		const char *name = variable->name ? variable->name : "";
		namesake_list *namesakes = MAP_ENTER(scratch, &by_name, TEXT_KEY(name), namesake_list);
		if (!namesakes->count)
			PUSH(scratch, &groups, namesakes);
		PUSH(scratch, namesakes, variable);
	}
	FOR_EACH(namesakes, &groups)
		settle_namesakes(scratch, *namesakes);
}

static void index_locals(struct arena *arena, struct scope *scope)
{
	enum { QUICKER_TO_SCAN = 32 };
	for (size_t i = 0; scope->count > QUICKER_TO_SCAN && i < scope->count; i++) {
		if (scope->items[i].is_parameter)
			continue;
		number_list *places =
			MAP_ENTER(arena, &scope->locals_by_name, TEXT_KEY(scope->items[i].name), number_list);
		PUSH(arena, places, i);
	}
}

struct scope scope_variables(struct arena *arena, const struct point *point)
{
	variable_list parameters = instance_parameters(arena, point->instance);
	struct scope scope = { .items = parameters.items,
		               .count = parameters.count,
		               .capacity = parameters.capacity,
		               .locals = instance_locals(point->instance) };
	if (!point->instance->has_die)
		return scope;
	AUTO_ARENA struct arena scratch = { 0 };
	struct map origins = { 0 };
	number_list candidates = find_candidates(&scratch, point, scope.locals), always_ambiguous = { 0 };
	FOR_EACH(place, &candidates) {
		const struct local *local = &scope.locals->all.items[*place];
		struct variable variable = as_seen_from(point, local);
		if ((local->is_borrowed && variable.is_off_address) || !map_add(&scratch, &origins, KEY(local->origin)))
			continue;
		if (local->variable.is_ambiguous)
			PUSH(&scratch, &always_ambiguous, scope.count);
		PUSH(arena, &scope, variable);
	}
	settle_shadowing(&scratch, &scope);
	FOR_EACH(place, &always_ambiguous)
		scope.items[*place].is_ambiguous = true;
	index_locals(arena, &scope);
	return scope;
}

const struct variable *scope_find(const struct scope *scope, const char *name)
{
	const struct variable *best = NULL;
	bool is_indexed = name && scope->locals_by_name.entries;
	FOR_EACH(variable, scope) {
		if (is_indexed && !variable->is_parameter)
			break;
		if (same_text(variable->name, name) && (!best || shadows(variable, best)))
			best = variable;
	}
	const number_list *places = is_indexed ? map_find(&scope->locals_by_name, TEXT_KEY(name)) : NULL;
	for (size_t i = 0; places && i < places->count; i++)
		if (!best || shadows(&scope->items[places->items[i]], best))
			best = &scope->items[places->items[i]];
	if ((best && best->is_visible) || !name || !scope->locals)
		return best;
	const struct local_name *elsewhere = map_find(&scope->locals->names, TEXT_KEY(name));
	return elsewhere && elsewhere->deepest ? &elsewhere->deepest->variable : best;
}

bool scope_find_enclosing(const struct instance *instance, const char *name, struct variable *variable,
                          Dwarf_Die *owner)
{
	AUTO_ARENA struct arena arena = { 0 };
	Dwarf_Die die = instance->die;
	die_list scopes =
		instance->has_die ? die_scopes(&arena, debug_info_of(instance->routine->image), &die) : (die_list){ 0 };
	uint64_t decl_line = die_number(&die, DW_AT_decl_line, UINT64_MAX);
	bool is_found = false;
	for (size_t i = scopes.count; i-- > 0;) {
		int tag = dwarf_tag(&scopes.items[i]);
		if (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block)
			continue;
		FOR_EACH_CHILD(child, &scopes.items[i]) {
			if (!is_found && die_is_variable(&child) && same_text(die_name(&child), name) &&
			    !dwarf_hasattr(&child, DW_AT_declaration) &&
			    die_number(&child, DW_AT_decl_line, 0) <= decl_line) {
				*variable = variable_of_die(&child, true);
				is_found = true;
			}
		}
		*owner = scopes.items[i];
		if (is_found && tag == DW_TAG_subprogram)
			return true;
	}
	return false;
}
