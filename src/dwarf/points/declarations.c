#include "dwarf/points/declarations.h"

#include "dwarf/die.h"
#include "dwarf/go/variables.h"
#include "dwarf/language_rules.h"
#include "dwarf/rows.h"

struct variable variable_of_die(Dwarf_Die *die, bool is_concrete)
{
	struct variable variable = { .name = die_name(die),
		                     .die = *die,
		                     .is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter,
		                     .is_artificial = die_flag(die, DW_AT_artificial),
		                     .is_concrete = is_concrete,
		                     .is_visible = true };
	if (die_language(die) == LANGUAGE_GO)
		go_describe_variable(&variable);
	return variable;
}

struct parameter_collector {
	struct arena *arena;
	struct debug_info *info;
	bool wants_results;
	variable_list all;
};

static struct variable *find_copy(const variable_list *variables, Dwarf_Die *die)
{
	void *origin = die_origin(die).addr;
	FOR_EACH(variable, variables)
		if (die_origin(&variable->die).addr == origin)
			return variable;
	return NULL;
}

static void add_parameters(struct parameter_collector *collector, Dwarf_Die *function, bool is_concrete)
{
	const die_list *children = die_declarations(collector->info, function);
	FOR_EACH(child, children) {
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(function) != dwarf_tag(child))
			add_parameters(collector, child, is_concrete);
		if (dwarf_tag(child) != DW_TAG_formal_parameter ||
		    die_flag(child, DW_AT_variable_parameter) != collector->wants_results)
			continue;
		struct variable *known = find_copy(&collector->all, child);
		if (!known)
			PUSH(collector->arena, &collector->all, variable_of_die(child, is_concrete));
		else if (!known->is_concrete || dwarf_hasattr(child, DW_AT_location))
			*known = variable_of_die(child, is_concrete);
	}
}

static bool has_name(const variable_list *variables, const char *name)
{
	FOR_EACH(variable, variables)
		if (name && same_text(variable->name, name))
			return true;
	return false;
}

/*
 * Go lists a routine's parameters in order, and some that its origin lacks. A function that defers may have its results
 * twice. Seen with Go 1.19 and 1.26: go_signatures.go, guarded.
 */
static variable_list list_go_parameters(struct arena *arena, const struct instance *instance, bool results)
{
	Dwarf_Die function = instance->die;
	variable_list all = { 0 };
	FOR_EACH(child, die_declarations(debug_info_of(instance->routine->image), &function))
		if (dwarf_tag(child) == DW_TAG_formal_parameter &&
		    die_flag(child, DW_AT_variable_parameter) == results && !has_name(&all, die_name(child)))
			PUSH(arena, &all, variable_of_die(child, true));
	return all;
}

/* A copy lists its parameters in any order, and may leave some out; its origin has them all. */
static variable_list list_parameters(struct arena *arena, const struct instance *instance, bool results)
{
	if (!instance->has_die)
		return (variable_list){ 0 };
	if (routine_rules(instance->routine)->lists_results && !instance->parent)
		return list_go_parameters(arena, instance, results);
	struct parameter_collector collector = { arena, debug_info_of(instance->routine->image), results, { 0 } };
	Dwarf_Die die = instance->die, origin = die_origin(&die);
	if (origin.addr != die.addr)
		add_parameters(&collector, &origin, false);
	add_parameters(&collector, &die, true);
	KEEP_IF(parameter, &collector.all,
	        parameter->is_concrete || !parameter->is_artificial || same_text(parameter->name, "this"));
	return collector.all;
}

variable_list instance_parameters(struct arena *arena, const struct instance *instance)
{
	if (!instance->has_die)
		return (variable_list){ 0 };
	struct debug_info *info = debug_info_of(instance->routine->image);
	bool is_new;
	variable_list *known =
		map_enter(info->arena, &info->parameters, KEY(instance->die.addr), sizeof(*known), &is_new);
	if (is_new)
		*known = list_parameters(info->arena, instance, false);
	variable_list copy = { 0 };
	FOR_EACH(parameter, known)
		PUSH(arena, &copy, *parameter);
	return copy;
}

variable_list instance_results(struct arena *arena, const struct instance *instance)
{
	return list_parameters(arena, instance, true);
}

bool variable_is_deeper(const struct variable *inner, const struct variable *outer)
{
	Dwarf_Die a = inner->die, b = outer->die;
	if (inner->depth == outer->depth && inner->is_on_heap != outer->is_on_heap)
		return inner->is_on_heap; /* the other is the slot that a result is copied to at the end */
	return inner->depth != outer->depth ? inner->depth > outer->depth
	                                    : die_number(&a, DW_AT_decl_line, 0) > die_number(&b, DW_AT_decl_line, 0);
}

/* Where a declaration stands. */
struct nesting {
	struct block *block;
	unsigned depth;
	bool is_concrete, is_borrowed;
};

struct lender {
	Dwarf_Die origin;
	struct nesting nesting;
};

struct collector {
	struct arena *arena, *scratch;
	struct debug_info *info;
	const struct instance *instance;
	struct locals *locals;
	struct map origins; /* the set of the variables' abstract origins, but for the borrowed ones */
	VEC(struct lender) lenders;
};

static struct block *add_block(struct collector *collector, const range_list *ranges)
{
	struct locals *locals = collector->locals;
	struct block *block = ARENA_NEW(collector->arena, struct block);
	block->ranges = *ranges;
	FOR_EACH(range, ranges)
		PUSH(collector->arena, &locals->by_address.all,
		     { .first = range->start, .last = range->end - 1, .value = locals->blocks.count });
	PUSH(collector->arena, &locals->blocks, block);
	return block;
}

static struct nesting enter_block(struct collector *collector, Dwarf_Die *die, struct nesting outer)
{
	const struct instance *instance = collector->instance;
	struct nesting inner = { .depth = outer.depth + 1, .is_concrete = outer.is_concrete };
	if (!outer.is_concrete)
		return inner;
	range_list ranges = die_code_ranges(collector->arena, instance->routine->image, die);
	/*
	 * gcc wraps an inlined function's locals in a block, whose last marker stands just past its end.
	 * Seen with gcc 12: scopes.c, at -O2.
	 */
	bool is_whole = instance->parent && ranges.count && ranges.count == instance->ranges.count &&
	                !memcmp(ranges.items, instance->ranges.items, ranges.count * sizeof(*ranges.items));
	inner.block = ranges.count && !is_whole ? add_block(collector, &ranges) : outer.block;
	return inner;
}

static void add_local(struct collector *collector, Dwarf_Die *die, struct nesting nesting)
{
	struct variable variable = variable_of_die(die, nesting.is_concrete);
	Dwarf_Die origin = die_origin(die);
	if (!variable.name || map_find(&collector->origins, KEY(origin.addr)))
		return;
	if (!nesting.is_borrowed)
		map_add(collector->scratch, &collector->origins, KEY(origin.addr));
	variable.is_extern = dwarf_hasattr(&origin, DW_AT_declaration);
	variable.is_artificial |= variable.is_extern; /* so that it is not listed as a local */
	variable.depth = nesting.depth;
	variable.is_visible = false;
	if (nesting.block)
		PUSH(collector->arena, &nesting.block->locals, collector->locals->all.count);
	PUSH(collector->arena, &collector->locals->all,
	     { variable, origin.addr, die_number(die, DW_AT_decl_line, 0), nesting.block, nesting.is_borrowed, false });
}

/* To the function's body, Go's results are locals. One that is listed twice is the same variable. */
static bool is_new_result(const struct collector *collector, Dwarf_Die *die)
{
	if (dwarf_tag(die) != DW_TAG_formal_parameter || !routine_rules(collector->instance->routine)->lists_results ||
	    !die_flag(die, DW_AT_variable_parameter))
		return false;
	FOR_EACH(local, &collector->locals->all)
		if (dwarf_tag(&local->variable.die) == DW_TAG_formal_parameter &&
		    same_text(local->variable.name, die_name(die)))
			return false;
	return true;
}

static void add_locals(struct collector *collector, Dwarf_Die *parent, struct nesting nesting)
{
	if (nesting.depth > DIE_MAX_DEPTH)
		return;
	const die_list *children = die_declarations(collector->info, parent);
	FOR_EACH(child, children) {
		if (dwarf_tag(child) == DW_TAG_variable || is_new_result(collector, child))
			add_local(collector, child, nesting);
		else if (dwarf_tag(child) == DW_TAG_lexical_block && !nesting.is_borrowed)
			add_locals(collector, child, enter_block(collector, child, nesting));
	}
	/* A block's statics, and its variables that this copy lacks, are only in its abstract origin. */
	if (nesting.is_concrete && dwarf_tag(parent) == DW_TAG_lexical_block &&
	    (dwarf_hasattr(parent, DW_AT_low_pc) || dwarf_hasattr(parent, DW_AT_ranges)))
		PUSH(collector->scratch, &collector->lenders,
		     { die_origin(parent), { .block = nesting.block, .depth = nesting.depth, .is_borrowed = true } });
}

/*
 * Between these two variables of its own, clang describes a copy of an OpenMP loop's counter that never counts.
 * Seen with clang 14 in test_a_counter_that_openmp_never_counts_is_not_shown.
 */
static void doubt_openmp_counters(const struct locals *locals)
{
	struct local *first = NULL;
	FOR_EACH(local, &locals->all) {
		if (same_text(local->variable.name, ".omp.iv"))
			first = local + 1;
		for (; first && first < local && same_text(local->variable.name, ".omp.lb"); first++)
			first->variable.is_ambiguous |= first->variable.is_artificial && first->variable.name[0] != '.';
	}
}

static void index_names(struct arena *arena, struct locals *locals)
{
	FOR_EACH(local, &locals->all) {
		bool is_new;
		struct local_name *name =
			map_enter(arena, &locals->names, TEXT_KEY(local->variable.name), sizeof(*name), &is_new);
		if (is_new)
			name->first = (size_t)(local - locals->all.items);
		name->is_shared |= local->origin != locals->all.items[name->first].origin;
		if (!local->is_borrowed &&
		    (!name->deepest || variable_is_deeper(&local->variable, &name->deepest->variable)))
			name->deepest = local;
	}
	FOR_EACH(local, &locals->all) {
		const struct local_name *name = map_find(&locals->names, TEXT_KEY(local->variable.name));
		local->variable.has_namesake = name->is_shared;
	}
}

static void collect_locals(const struct instance *instance, struct locals *locals)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct image *image = instance->routine->image;
	struct collector collector = { .arena = &image->arena,
		                       .scratch = &scratch,
		                       .info = debug_info_of(image),
		                       .instance = instance,
		                       .locals = locals };
	variable_list parameters = instance_parameters(&scratch, instance);
	FOR_EACH(parameter, &parameters) {
		Dwarf_Die origin = die_origin(&parameter->die);
		map_add(&scratch, &collector.origins, KEY(origin.addr));
	}
	Dwarf_Die die = instance->die, origin = die_origin(&die);
	struct block *body = add_block(&collector, &(range_list){ 0 });
	add_locals(&collector, &die, (struct nesting){ .block = body, .depth = 1, .is_concrete = true });
	FOR_EACH(lender, &collector.lenders)
		add_locals(&collector, &lender->origin, lender->nesting);
	if (origin.addr != die.addr)
		add_locals(&collector, &origin, (struct nesting){ .block = body, .depth = 1 });
	doubt_openmp_counters(locals);
	index_names(&image->arena, locals);
	FOR_EACH(local, &locals->all)
		local->hides_another = local->variable.has_namesake || has_name(&parameters, local->variable.name);
	intervals_sort(&locals->by_address);
}

static struct locals *locals_of(const struct instance *instance)
{
	struct debug_info *info = debug_info_of(instance->routine->image);
	const void *key[] = { instance->routine, instance->die.addr };
	bool is_new;
	struct locals *locals = map_enter(info->arena, &info->locals, KEY(key), sizeof(*locals), &is_new);
	if (is_new && instance->has_die)
		collect_locals(instance, locals);
	return locals;
}

const struct locals *instance_locals(const struct instance *instance)
{
	return locals_of(instance);
}

static unsigned last_line_of(const struct instance *instance, const range_list *ranges)
{
	struct routine *routine = instance->routine;
	const struct routine_rows *rows = routine_rows(routine);
	unsigned last = 0;
	FOR_EACH(range, ranges) {
		for (size_t i = COUNT_UP_TO(&rows->all, range->start - 1); i < rows->all.count; i++) {
			const struct row *row = &rows->all.items[i];
			if (row->address >= range->end)
				break;
			if (row != routine_row_at(routine, row->address))
				continue;
			const struct instance *inner = instance_at(routine, row->address);
			struct source_position position = row->position;
			for (; inner && inner != instance; inner = inner->parent)
				position = instance_called_from(inner);
			last = inner ? MAX(last, position.line) : last;
		}
	}
	return last;
}

const struct intervals *locals_by_line(const struct instance *instance)
{
	struct locals *locals = locals_of(instance);
	if (locals->has_by_line)
		return &locals->by_line;
	locals->has_by_line = true;
	for (size_t i = 1; i < locals->blocks.count; i++) {
		struct block *block = locals->blocks.items[i];
		uint64_t first_line = UINT64_MAX;
		FOR_EACH(place, &block->locals)
			first_line = MIN(first_line, locals->all.items[*place].decl_line);
		block->last_line = last_line_of(instance, &block->ranges);
		if (first_line <= block->last_line)
			PUSH(&instance->routine->image->arena, &locals->by_line.all,
			     { .first = first_line, .last = block->last_line, .value = i });
	}
	intervals_sort(&locals->by_line);
	return &locals->by_line;
}
