/*
 * The pointer is traced back through registers and globals, in whatever order the stores may run. So a chain of filters
 * gives just its members:
 *
 *     filter:  jmp *next(%rip)         what is stored in next?
 *     init:    mov top(%rip),%rax
 *              mov %rax,next(%rip)     whatever is stored in top
 *              lea filter(%rip),%rax
 *              mov %rax,top(%rip)      filter, and so on for each other store to top
 *
 * A table gives all its entries. Where the trace ends in a parameter or on the heap, the functions whose address is
 * taken anywhere are chosen by their signature: that of a pointer which the jumping function is given, else its own.
 */
#include "dwarf/code/pointer_targets.h"

#include "dwarf/code/calls.h"
#include "dwarf/code/indirect_jumps.h"
#include "dwarf/code/signatures.h"
#include "image/relocations.h"
#include "image/symbols.h"

/* These bound the time. The signatures of an image take the debug info of nearly all its units. */
enum { MOST_STEPS = 512, LARGEST_TABLE = 16384, MOST_SIGNATURES = 20000 };

struct trace {
	struct arena *arena;
	struct pointer_index *index;
	struct image *image;
	struct map seen; /* slots, and registers at instructions */
	size_t steps;
	address_list functions;
	bool is_open;          /* some way ends at an unknown value */
	bool is_import;        /* some way ends at another file's function */
	const int32_t *member; /* the offset of the first load from an unknown struct, or NULL */
};

/* The search for what a register holds: a function, or a table of them. */
struct register_trace {
	struct trace *trace;
	struct routine *routine;
	unsigned number;
	bool is_table, is_written;
};

static void trace_source(struct trace *trace, struct routine *routine, const struct instruction *at, bool is_table);

static bool is_first_visit(struct trace *trace, uint64_t address, uint64_t what)
{
	uint64_t key[] = { address, what };
	trace->is_open |= ++trace->steps > MOST_STEPS;
	return trace->steps <= MOST_STEPS && map_add(trace->arena, &trace->seen, KEY(key));
}

static void add_function(struct trace *trace, uint64_t address)
{
	if (address && image_is_code(trace->image, address))
		PUSH(trace->arena, &trace->functions, address);
}

static void add_table(struct trace *trace, uint64_t address)
{
	const struct symbol *table = symbol_data_containing(trace->image, address);
	for (uint64_t at = 0; table && table->size <= LARGEST_TABLE && at + 8 <= table->size; at += 8)
		add_function(trace, image_stored_pointer(trace->image, table->address + at));
}

static bool look_for_write(void *context, const struct instruction *at)
{
	struct register_trace *search = context;
	bool is_lost = at->flow == FLOW_CALL && !search->trace->image->arch->registers[search->number].preserved;
	if (!is_lost && !registers_have(at->writes, search->number))
		return true;
	if (!is_lost) {
		search->is_written = true;
		trace_source(search->trace, search->routine, at, search->is_table);
	}
	return false;
}

static void trace_register(struct trace *trace, struct routine *routine, const struct instruction *at, unsigned number,
                           bool is_table)
{
	struct register_trace search = { trace, routine, number, is_table, false };
	if (!is_first_visit(trace, at->address, number + (is_table ? MAX_REGISTERS : 0)))
		return;
	code_walk_back(routine, at->address, look_for_write, &search);
	trace->is_open |= !search.is_written && !is_table;
}

static void trace_registers(struct trace *trace, struct routine *routine, const struct instruction *at, bool is_table)
{
	for (unsigned number = 0; number < trace->image->arch->register_count; number++) {
		const struct register_info *info = &trace->image->arch->registers[number];
		if (registers_have(at->reads, number) && info->fetchable && number != trace->image->arch->pc)
			trace_register(trace, routine, at, number, is_table);
	}
}

static void trace_store(struct trace *trace, uint64_t slot, uint64_t address)
{
	struct routine *routine = routine_containing(trace->image, address);
	const struct instruction *at = routine ? code_at(routine_code(routine), address) : NULL;
	struct store store;
	if (!at || at->refers_to != slot || !trace->image->arch->describe_store(trace->arena, at, &store))
		return;
	if (store.value && store.value->kind == EXPR_CONSTANT)
		add_function(trace, image_is_fixed(trace->image) ? store.value->number : 0);
	else
		trace_registers(trace, routine, at, false);
}

static void trace_slot(struct trace *trace, uint64_t slot)
{
	struct pointer_index *index = trace->index;
	if (!is_first_visit(trace, slot, UINT64_MAX))
		return;
	if (!index->has_stores)
		index->stores = image_stores_to_globals(index->arena, trace->image);
	index->has_stores = true;
	uint64_t initial = image_stored_pointer(trace->image, slot);
	add_function(trace, initial);
	trace->is_import |= !initial && image_slot_name(trace->image, slot);
	for (size_t i = COUNT_UP_TO(&index->stores, slot); i > 0 && index->stores.items[i - 1].target == slot; i--)
		trace_store(trace, slot, index->stores.items[i - 1].address);
}

static void trace_load(struct trace *trace, struct routine *routine, const struct instruction *load)
{
	size_t before = trace->functions.count;
	bool has_no_index = load->memory_size || registers_within(load->reads, registers_of(trace->image->arch->pc));
	if (load->refers_to && has_no_index) {
		trace_slot(trace, load->refers_to);
		return;
	}
	if (load->refers_to)
		add_table(trace, load->refers_to);
	else
		trace_registers(trace, routine, load, true);
	if (trace->functions.count > before)
		return;
	trace->is_open = true;
	bool is_member = load->memory_size && load->memory_base != trace->image->arch->sp;
	if (is_member && !trace->member)
		trace->member = &load->memory_offset;
}

/* Where the value that this instruction moves, or jumps to, comes from. */
static void trace_source(struct trace *trace, struct routine *routine, const struct instruction *at, bool is_table)
{
	bool has_address =
		at->flow == FLOW_NEXT && at->refers_to && (!at->refers_by_constant || image_is_fixed(trace->image));
	if (at->reads_memory && !is_table)
		trace_load(trace, routine, at);
	else if (at->reads_memory)
		return;
	else if (has_address)
		(is_table ? add_table : add_function)(trace, at->refers_to);
	else
		trace_registers(trace, routine, at, is_table);
}

static void index_signatures(struct pointer_index *index, struct image *image)
{
	const address_list *taken = image_taken_addresses(image);
	index->has_signatures = true;
	for (size_t i = 0; i < taken->count && taken->count <= MOST_SIGNATURES; i++) {
		if (i && taken->items[i] == taken->items[i - 1])
			continue;
		AUTO_ARENA struct arena scratch = { 0 };
		struct routine *routine = routine_containing(image, taken->items[i]);
		const char *signature =
			routine && routine->entry == taken->items[i] ? routine_signature(&scratch, routine) : NULL;
		if (!signature)
			continue;
		address_list *alike = MAP_ENTER(index->arena, &index->by_signature, TEXT_KEY(signature), address_list);
		PUSH(index->arena, alike, routine->entry);
	}
}

static void add_by_signature(struct trace *trace, struct routine *typed)
{
	const char *own = routine_signature(trace->arena, typed);
	if (!own)
		return;
	string_list signatures = routine_given_signatures(trace->arena, typed, trace->member);
	if (!signatures.count)
		PUSH(trace->arena, &signatures, own);
	if (!trace->index->has_signatures)
		index_signatures(trace->index, trace->image);
	FOR_EACH(signature, &signatures) {
		const address_list *alike = map_find(&trace->index->by_signature, TEXT_KEY(*signature));
		for (size_t i = 0; alike && i < alike->count; i++)
			add_function(trace, alike->items[i]);
	}
}

address_list pointer_targets(struct arena *arena, struct pointer_index *index, struct routine *routine,
                             const struct instruction *jump, struct routine *typed)
{
	struct trace trace = { .arena = arena, .index = index, .image = routine->image };
	const struct expr *hidden = retpoline_target(arena, routine, jump);
	if (hidden)
		trace_register(&trace, routine, jump, (unsigned)hidden->number, false);
	else
		trace_source(&trace, routine, jump, false);
	if (trace.is_open || (!trace.functions.count && !trace.is_import))
		add_by_signature(&trace, typed);
	SORT(&trace.functions, compare_leading_u64);
	address_list distinct = { 0 };
	FOR_EACH(function, &trace.functions)
		if (function == trace.functions.items || function[-1] != *function)
			PUSH(arena, &distinct, *function);
	return distinct;
}
