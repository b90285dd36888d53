#include "dwarf/routine.h"

#include "dwarf/die.h"
#include "dwarf/language_rules.h"
#include "dwarf/rows.h"
#include "image/symbol_names.h"
#include "image/symbols.h"
#include "image/unwind_bounds.h"

struct visitor {
	void (*visit)(void *context, Dwarf_Die *die, Dwarf_Die *routine);
	void *context;
	bool classes_have_functions;
};

static bool has_code(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static void visit_children(const struct visitor *visitor, Dwarf_Die *parent, Dwarf_Die *routine, unsigned depth)
{
	if (depth > DIE_MAX_DEPTH)
		return;
	FOR_EACH_CHILD(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_subprogram) {
			Dwarf_Die *own = has_code(&child) ? &child : NULL;
			visitor->visit(visitor->context, &child, own);
			if (own || !dwarf_hasattr(&child, DW_AT_declaration))
				visit_children(visitor, &child, own, depth + 1);
		} else if (tag == DW_TAG_inlined_subroutine) {
			visitor->visit(visitor->context, &child, routine);
			visit_children(visitor, &child, routine, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		           (visitor->classes_have_functions &&
		            (die_is_record(&child) || tag == DW_TAG_enumeration_type))) {
			visit_children(visitor, &child, routine, depth + 1);
		}
	}
}

void unit_visit_functions(struct unit *unit, void (*visit)(void *context, Dwarf_Die *die, Dwarf_Die *routine),
                          void *context)
{
	/* An assembler's DIEs say no more than the symbols, and overlap. */
	if (unit_load(unit)->language != LANGUAGE_ASSEMBLY)
		visit_children(&(struct visitor){ visit, context, unit->language != LANGUAGE_C }, &unit->die, NULL, 0);
}

/*
 * gcc's coroutines run in two more functions of the same name, which take the coroutine's frame.
 * cxx_parts.cc has one, countdown, but gcc 12 does not show it there.
 */
static bool is_coroutine_part(Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(die), first;
	return die_flag(die, DW_AT_artificial) && dwarf_child(&origin, &first) == 0 &&
	       same_text(die_name(&first), "frame_ptr");
}

static const char *linked_name(Dwarf_Die *die)
{
	return die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
}

static struct routine *intern(struct image *image, struct unit *unit, struct instance self)
{
	struct debug_info *info = debug_info_of(image);
	/*
	 * Each unit that has a copy of an inline function may describe the one that was kept; folded ones
	 * differ in name, or are static.
	 */
	const char *name = self.has_die ? linked_name(&self.die) : NULL;
	bool is_static = name && !die_flag(&self.die, DW_AT_external);
	uint64_t key[] = { self.entry, name ? hash_bytes(name, strlen(name)) : 0,
		           is_static ? (uintptr_t)die_origin(&self.die).addr : 0 };
	void **slot = cache_slot(info, &info->routines, key, sizeof(key));
	if (*slot)
		return *slot;
	struct routine *routine = *slot = ARENA_NEW(info->arena, struct routine);
	*routine = (struct routine){
		.image = image, .unit = unit, .entry = self.entry, .described_from = self.entry, .self = self
	};
	routine->self.routine = routine;
	const struct symbol *symbol = symbol_containing(image, self.entry);
	size_t length;
	if (symbol && symbol->address == self.entry) {
		routine->symbol = symbol;
		routine->self.is_piece =
			!routine_rules(routine)->keeps_functions_whole && symbol_suffix(symbol, &length) == CLONE_PIECE;
	}
	return routine;
}

/*
 * With --gc-sections, mold drops a folded function's symbol too. Its lines are then for code
 * that the unit does not have.
 * Seen with mold 1.10: linkers.c, bump_unsigned.
 */
static bool is_sequence_of(struct unit *unit, const struct line_sequence *sequence, Dwarf_Die *die)
{
	enum { LONGEST_DECLARATION = 8 };
	size_t count;
	const struct symbol *symbols = symbols_at(unit->info->image, sequence->start, &count);
	for (size_t i = 0; i < count; i++)
		if (die_is_of_symbol(unit->info, die, symbols[i].name))
			return count > 1;
	struct source_position first = sequence->rows.items[0].position;
	if (first.line - die_number(die, DW_AT_decl_line, UINT32_MAX) >= LONGEST_DECLARATION ||
	    first.file != die_file(unit->info, die, DW_AT_decl_file) || !image_is_linked_by_mold(unit->info->image))
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	range_list own = die_code_ranges(&arena, unit->info->image, &unit->skeleton);
	return !ranges_contain(&own, sequence->start) ||
	       COUNT_UP_TO(&unit->sequences, sequence->start) - COUNT_UP_TO(&unit->sequences, sequence->start - 1) > 1;
}

/*
 * lld and mold leave a function that they folded into another at 0, but its lines lead to the code.
 * Seen with lld 14 and mold 1.10: linkers.c, bump_unsigned.
 */
static range_list function_ranges(struct unit *unit, Dwarf_Die *die)
{
	struct image *image = unit->info->image;
	range_list ranges = die_code_ranges(&image->arena, image, die);
	uint64_t size = ranges.count ? 0 : die_number(die, DW_AT_high_pc, 0);
	for (size_t i = 0; size && i < unit_with_rows(unit)->sequences.count && !ranges.count; i++) {
		const struct line_sequence *sequence = &unit->sequences.items[i];
		if (sequence->end - sequence->start == size && is_sequence_of(unit, sequence, die))
			PUSH(&image->arena, &ranges, { sequence->start, sequence->end });
	}
	return ranges;
}

static struct instance describe(Dwarf_Die *die, range_list ranges)
{
	struct instance instance = { .has_die = true, .die = *die, .ranges = ranges };
	Dwarf_Attribute attribute;
	uint64_t offset;
	instance.entry = instance.ranges.count ? instance.ranges.items[0].start : 0;
	if (dwarf_attr(die, DW_AT_entry_pc, &attribute) && dwarf_formaddr(&attribute, &instance.entry) != 0 &&
	    attribute_constant(&attribute, &offset))
		instance.entry += offset;
	instance.has_stated_entry = dwarf_hasattr(die, DW_AT_entry_pc);
	if (attribute_constant(dwarf_attr(die, DW_AT_GNU_entry_view, &attribute), &offset))
		instance.entry_view = (unsigned)offset;
	return instance;
}

static uint64_t past_nops(const struct image *image, uint64_t address)
{
	enum { FARTHEST = 256, LONGEST_NOP = 4 };
	uint8_t bytes[LONGEST_NOP];
	struct instruction nop;
	for (uint64_t start = address; address - start < FARTHEST && image_read(image, address, bytes, sizeof(bytes)) &&
	                               image->arch->decode(bytes, sizeof(bytes), address, &nop) && nop.does_nothing;)
		address += nop.length;
	return address;
}

/*
 * With -fpatchable-function-entry, which every arm64 kernel has, gcc describes a function only from after its nops.
 * Seen with gcc 12 for arm64: patchable.c.
 */
static struct routine *intern_with_nops(struct image *image, struct unit *unit, struct instance self, uint64_t entry)
{
	uint64_t described_from = self.entry;
	if (described_from > past_nops(image, entry))
		return NULL;
	FOR_EACH(range, &self.ranges)
		range->start = range->start == described_from ? entry : range->start;
	self.entry = entry;
	struct routine *routine = intern(image, unit, self);
	routine->described_from = described_from;
	return routine;
}

struct routine *routine_of_die(struct unit *unit, Dwarf_Die *die)
{
	struct image *image = unit->info->image;
	struct instance self = describe(die, function_ranges(unit, die));
	if (!ranges_contain(&self.ranges, self.entry))
		return NULL;
	/* Some linkers leave a dropped function's offset as its address. */
	const struct symbol *symbol = symbol_containing(image, self.entry);
	return symbol && symbol->address != self.entry ? intern_with_nops(image, unit, self, symbol->address)
	                                               : intern(image, unit, self);
}

static void index_function(void *context, Dwarf_Die *die, Dwarf_Die *routine)
{
	struct unit *unit = context;
	if (die != routine)
		return;
	range_list ranges = function_ranges(unit, die);
	FOR_EACH(range, &ranges)
		PUSH(unit->info->arena, &unit->functions, { range->start, range->end, *die });
}

struct unit *unit_with_functions(struct unit *unit)
{
	if (!unit->has_functions) {
		unit->has_functions = true;
		unit_visit_functions(unit, index_function, unit);
		SORT(&unit->functions, compare_leading_u64);
	}
	return unit;
}

static size_t count_functions_up_to(struct unit *unit, uint64_t address)
{
	return COUNT_UP_TO(&unit_with_functions(unit)->functions, address);
}

static struct routine *described_routine(struct unit *unit, uint64_t address)
{
	size_t count = unit ? count_functions_up_to(unit, address) : 0;
	struct function_range *range = count ? &unit->functions.items[count - 1] : NULL;
	return range && address < range->end ? routine_of_die(unit, &range->die) : NULL;
}

routine_list unit_routines_containing(struct arena *arena, struct unit *unit, uint64_t address)
{
	routine_list routines = { 0 };
	for (size_t i = count_functions_up_to(unit, address); i > 0 && address < unit->functions.items[i - 1].end;
	     i--) {
		struct routine *routine = routine_of_die(unit, &unit->functions.items[i - 1].die);
		if (routine)
			PUSH(arena, &routines, routine);
	}
	struct routine *other = routines.count ? NULL : routine_containing(unit->info->image, address);
	if (other)
		PUSH(arena, &routines, other);
	return routines;
}

static struct routine *bare_routine(struct image *image, struct unit *unit, uint64_t start, uint64_t size)
{
	uint64_t unwind_start, end = start + size;
	if (size == 0 && !image_unwind_bounds(image, start, &unwind_start, &end))
		end = start + 1; /* enough for its first instruction */
	struct instance self = { .entry = start };
	PUSH(&image->arena, &self.ranges, { start, end });
	return intern(image, unit, self);
}

struct routine *routine_containing(struct image *image, uint64_t address)
{
	struct unit *unit = unit_at_address(debug_info_of(image), address);
	struct routine *routine = described_routine(unit, address);
	if (routine)
		return routine;
	const struct symbol *symbol = symbol_containing(image, address);
	if (symbol && past_nops(image, symbol->address) > address)
		return routine_of_symbol(image, symbol);
	if (symbol)
		return bare_routine(image, unit, symbol->address, symbol->size);
	uint64_t start, end;
	return image_unwind_bounds(image, address, &start, &end) ? bare_routine(image, unit, start, end - start) : NULL;
}

struct routine *routine_by_unwind_table(struct arena *arena, struct image *image, uint64_t address)
{
	uint64_t start, end;
	if (!image_unwind_bounds(image, address, &start, &end))
		return NULL;
	struct routine *routine = ARENA_NEW(arena, struct routine);
	*routine = (struct routine){
		.image = image, .entry = start, .described_from = start, .self = { .routine = routine, .entry = start }
	};
	PUSH(arena, &routine->self.ranges, { start, end });
	return routine;
}

struct routine *routine_of_symbol(struct image *image, const struct symbol *symbol)
{
	struct unit *unit = unit_at_address(debug_info_of(image), symbol->address);
	struct routine *routine = described_routine(unit, symbol->address);
	uint64_t first_work = routine ? symbol->address : past_nops(image, symbol->address);
	if (first_work != symbol->address)
		routine = described_routine(unit_at_address(debug_info_of(image), first_work), first_work);
	return routine && routine->entry == symbol->address ? routine
	                                                    : bare_routine(image, unit, symbol->address, symbol->size);
}

static struct source_position position_of(const struct instance *instance, unsigned file, unsigned line,
                                          unsigned column)
{
	Dwarf_Die die = instance->die;
	if (!instance->has_die)
		return (struct source_position){ 0 };
	return (struct source_position){ die_file(debug_info_of(instance->routine->image), &die, file),
		                         (unsigned)die_number(&die, line, 0), (unsigned)die_number(&die, column, 0) };
}

/* With LTO, -fdebug-prefix-map may reach the unit that declares a function but not the one that has its lines. */
static bool is_declared_from_elsewhere(const struct instance *instance)
{
	Dwarf_Die die = instance->die, home;
	Dwarf_Attribute file;
	struct unit *unit = instance->routine->unit;
	return dwarf_attr_integrate(&die, DW_AT_decl_file, &file) && file.cu != die.cu &&
	       dwarf_cu_die(file.cu, &home, NULL, NULL, NULL, NULL, NULL, NULL) &&
	       !same_text(die_string(&home, DW_AT_comp_dir), die_string(&unit->skeleton, DW_AT_comp_dir));
}

/*
 * gcc does not say where a lambda is declared. Its entry's marker is on that line, and so is a parameter.
 * Seen with gcc 12: cxx_lambdas.cc.
 */
static struct source_position implied_declaration(const struct instance *copy)
{
	const struct row *marker = copy->has_stated_entry && copy->entry_view
	                                   ? routine_row_at_view(copy->routine, copy->entry, copy->entry_view)
	                                   : NULL;
	if (marker && marker->is_statement)
		return marker->position;
	struct instance parameter = *copy;
	Dwarf_Die die = copy->die, origin = die_origin(&die);
	FOR_EACH_CHILD(child, &origin) {
		parameter.die = child;
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && dwarf_hasattr(&child, DW_AT_decl_line))
			return position_of(&parameter, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
	}
	return (struct source_position){ 0 };
}

struct source_position instance_declared(const struct instance *instance)
{
	struct instance *cached = (struct instance *)instance;
	if (instance->has_declared)
		return instance->declared;
	cached->declared = position_of(instance, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
	if (instance->declared.file && is_declared_from_elsewhere(instance))
		cached->declared.file = unit_spelling_of(instance->routine->unit, instance->declared.file);
	Dwarf_Die die = instance->die;
	if (!instance->declared.line && instance->parent && instance->has_die && die_name(&die) &&
	    starts_with(die_name(&die), "operator()"))
		cached->declared = implied_declaration(instance);
	cached->has_declared = true; /* already, since reading a routine's rows may ask again */
	const struct language_rules *rules = routine_rules(instance->routine);
	if (instance->has_die && rules->complete_declaration)
		cached->declared = rules->complete_declaration(instance, instance->declared);
	return instance->declared;
}

struct source_position instance_called_from(const struct instance *instance)
{
	struct instance *cached = (struct instance *)instance;
	if (!instance->has_called_from)
		cached->called_from = position_of(instance, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column);
	cached->has_called_from = true;
	return instance->called_from;
}

bool instances_share_source(const struct instance *left, const struct instance *right)
{
	struct source_position a = instance_declared(left), b = instance_declared(right);
	Dwarf_Die left_die = left->die, right_die = right->die;
	return a.line && a.file == b.file && a.line == b.line && a.column == b.column &&
	       same_text(die_name(&left_die), die_name(&right_die));
}

/*
 * gcc calls a function's split-off part from the function's own name, or from nowhere.
 * Seen with gcc 12: split_functions.c, at -O3.
 */
static bool is_inlined_piece(const struct instance *instance)
{
	Dwarf_Die die = instance->die, parent = instance->parent->die;
	if (!instance->routine->unit->by_gcc || die_origin(&die).addr != die_origin(&parent).addr)
		return false;
	struct source_position call = instance_called_from(instance), declared = instance_declared(instance);
	return call.line == 0 || (call.line == declared.line && call.column == declared.column);
}

static void collect_instances(struct routine *routine, Dwarf_Die *die, const struct instance *parent, unsigned depth)
{
	if (depth > DIE_MAX_DEPTH)
		return;
	FOR_EACH_CHILD(child, die) {
		if (dwarf_tag(&child) == DW_TAG_lexical_block)
			collect_instances(routine, &child, parent, depth + 1);
		if (dwarf_tag(&child) != DW_TAG_inlined_subroutine)
			continue;
		struct instance *instance = ARENA_NEW(&routine->image->arena, struct instance);
		*instance = describe(&child, die_code_ranges(&routine->image->arena, routine->image, &child));
		instance->routine = routine;
		instance->parent = parent;
		instance->index = routine->instances.count;
		instance->is_piece = is_inlined_piece(instance) || is_coroutine_part(&child);
		PUSH(&routine->image->arena, &routine->instances, instance);
		collect_instances(routine, &child, instance, depth + 1);
	}
}

struct routine *routine_with_instances(struct routine *routine)
{
	if (routine->instances.count)
		return routine;
	PUSH(&routine->image->arena, &routine->instances, &routine->self);
	if (routine->self.has_die)
		collect_instances(routine, &routine->self.die, &routine->self, 0);
	return routine;
}

static void index_spans(struct routine *routine)
{
	struct arena *arena = &routine->image->arena;
	PUSH(arena, &routine->spans, { 0, &routine->self });
	FOR_EACH(instance, &routine_with_instances(routine)->instances) {
		FOR_EACH(range, &(*instance)->ranges) {
			PUSH(arena, &routine->spans, { range->start, &routine->self });
			PUSH(arena, &routine->spans, { range->end, &routine->self });
		}
	}
	SORT(&routine->spans, compare_leading_u64);
	const struct owned_span *end = routine->spans.items + routine->spans.count;
	FOR_EACH(instance, &routine->instances) {
		FOR_EACH(range, &(*instance)->ranges) {
			struct owned_span *span = &routine->spans.items[COUNT_UP_TO(&routine->spans, range->start) - 1];
			for (; span < end && span->start < range->end; span++)
				if (instance_is_within(*instance, span->instance))
					span->instance = *instance;
		}
	}
}

struct instance *instance_at(struct routine *routine, uint64_t address)
{
	if (!routine->spans.count)
		index_spans(routine);
	return routine->spans.items[COUNT_UP_TO(&routine->spans, address) - 1].instance;
}

bool instance_is_within(const struct instance *inner, const struct instance *outer)
{
	while (inner && inner != outer)
		inner = inner->parent;
	return inner != NULL;
}

const char *instance_name(struct arena *arena, const struct instance *instance)
{
	Dwarf_Die die = instance->die;
	const struct routine *routine = instance->routine;
	const char *linked = instance->has_die ? die_linkage_name(&die)
	                     : routine->symbol ? routine->symbol->name
	                                       : NULL;
	/* Rust's DWARF calls an impl block {impl#0}; the symbol has the type's name. */
	AUTO_FREE char *demangled = linked && (!instance->has_die || routine->unit->language == LANGUAGE_RUST)
	                                    ? symbol_demangle(linked, false)
	                                    : NULL;
	if (demangled)
		return arena_strdup(arena, demangled);
	if (instance->has_die && die_name(&die))
		return die_qualified_name(arena, debug_info_of(routine->image), &die);
	if (!linked && routine->symbol)
		linked = routine->symbol->name;
	if (!linked)
		return arena_printf(arena, "0x%" PRIx64, routine->entry);
	size_t length;
	symbol_clone_kind(linked, &length);
	return arena_strndup(arena, linked,
	                     instance->is_piece || routine_has_go_code(routine) ? strlen(linked) : length);
}

bool routine_is_go(const struct routine *routine)
{
	return routine->self.has_die && routine->unit->language == LANGUAGE_GO;
}

bool routine_has_go_code(const struct routine *routine)
{
	return routine_is_go(routine) || (routine->symbol && routine->symbol->is_go);
}
