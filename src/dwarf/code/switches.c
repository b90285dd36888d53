#include "dwarf/code/switches.h"

enum { MAX_TABLE_ENTRIES = 4096, DEEPEST_NESTING = 8 };

struct search {
	struct arena *scratch;
	struct routine *routine;
	struct code *code;
	struct map data;   /* the constants that the code refers to */
	struct map tables; /* that have been read, by jump, address and count */
	struct map known_cases;
	reference_list cases;
};

/* A table ends where the next begins, if not before. Returns whether it has any case. */
static bool add_table(struct search *search, struct switch_table table)
{
	struct routine *routine = search->routine;
	bool has_case = false;
	size_t most = table.count ? MIN(table.count, MAX_TABLE_ENTRIES) : MAX_TABLE_ENTRIES;
	for (uint64_t i = 0, at = table.address; i < most; i++, at += table.entry_size) {
		uint64_t entry = 0;
		if ((i && map_find(&search->data, KEY(at))) ||
		    !image_read(routine->image, at, &entry, table.entry_size))
			break;
		entry = table.is_signed ? (uint64_t)sign_extend(entry, table.entry_size * 8U) : entry;
		uint64_t target = table.origin + (entry << table.shift);
		if (!code_at(search->code, target) || target == routine->entry)
			break;
		struct reference found = { target, table.jump };
		if (map_add(search->scratch, &search->known_cases, KEY(found)))
			PUSH(&routine->image->arena, &search->cases, found);
		has_case = true;
	}
	return has_case;
}

static bool is_new_table(struct search *search, uint64_t jump, uint64_t address, size_t count)
{
	uint64_t key[] = { jump, address, count };
	return map_add(search->scratch, &search->tables, KEY(key));
}

static void find_data(struct search *search)
{
	FOR_EACH(instruction, &search->code->instructions) {
		const struct segment *segment = image_segment_at(search->routine->image, instruction->refers_to);
		if (instruction->refers_to && segment && !segment->writable)
			map_add(search->scratch, &search->data, KEY(instruction->refers_to));
	}
}

static void add_traced_tables(struct search *search, const switch_table_list *tables)
{
	FOR_EACH(table, tables)
		if (is_new_table(search, table->jump, table->address, table->count) && add_table(search, *table))
			((struct instruction *)code_at(search->code, table->jump))->is_switch = true;
}

/*
 * Any other holds addresses, or distances from its own start. It belongs to the next indirect jump after the
 * instruction that takes its address.
 */
static void add_likely_tables(struct search *search, bool are_some_traced)
{
	struct instruction *jump = NULL;
	for (size_t i = search->code->instructions.count; i-- > 0;) {
		struct instruction *instruction = &search->code->instructions.items[i];
		uint64_t address = instruction->refers_to;
		if (instruction->flow == FLOW_JUMP && !instruction->target)
			jump = are_some_traced && instruction->is_switch ? NULL : instruction;
		if (!jump || !map_find(&search->data, KEY(address)) || !is_new_table(search, jump->address, address, 0))
			continue;
		if (add_table(search, (struct switch_table){ jump->address, address, .entry_size = 8 }) ||
		    add_table(search, (struct switch_table){ jump->address, address, address, .entry_size = 4,
		                                             .is_signed = true }))
			jump->is_switch |= jump == instruction;
	}
}

static bool has_indirect_jump(const struct code *code)
{
	FOR_EACH(instruction, &code->instructions)
		if (instruction_jumps(instruction) && !instruction->target)
			return true;
	return false;
}

/* The label from which the cases are counted would pass for that of a computed goto. */
static void forget_origins(struct arena *scratch, struct code *code, const switch_table_list *tables)
{
	struct map origins = { 0 };
	FOR_EACH(table, tables)
		if (code_at(code, table->origin))
			map_add(scratch, &origins, KEY(table->origin));
	FOR_EACH(instruction, &code->instructions)
		if (tables->count && map_find(&origins, KEY(instruction->refers_to)))
			instruction->refers_to = 0;
}

reference_list code_trace_through_switches(struct routine *routine, struct code *code)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const struct arch *arch = routine->image->arch;
	struct search search = { &scratch, routine, code, .cases = { 0 } };
	if (arch->trace_code)
		code->frames = ARENA_ARRAY(&routine->image->arena, struct traced_frame, code->instructions.count);
	struct code_trace trace = { code->instructions.items, code->instructions.count, routine->entry,
		                    .frames = code->frames };
	for (int depth = 0; depth < DEEPEST_NESTING; depth++) {
		trace.cases = search.cases;
		if (arch->trace_code)
			arch->trace_code(&scratch, &trace);
		if (!has_indirect_jump(code))
			break;
		find_data(&search);
		add_traced_tables(&search, &trace.tables);
		add_likely_tables(&search, trace.tables.count != 0);
		if (!arch->trace_code || search.cases.count == trace.cases.count)
			break;
	}
	forget_origins(&scratch, code, &trace.tables);
	return search.cases;
}
