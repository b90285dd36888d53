#include "dwarf/code/returned.h"

#include "dwarf/code/calls.h"

enum { CALLERS_ASKED = 16 };

/* What may happen to a register's value, on the ways onwards from an instruction. */
struct fate {
	bool is_read;
	bool is_handed_on; /* to a call, or to code that cannot be followed */
	bool is_returned;
};

static struct fate fate_of(struct routine *routine, const struct instruction *from, unsigned number)
{
	enum { FARTHEST = 2000 };
	AUTO_ARENA struct arena scratch = { 0 };
	const struct code *code = routine_code(routine);
	struct map seen = { 0 };
	struct fate fate = { 0 };
	VEC(const struct instruction *) pending = { 0 };
	PUSH(&scratch, &pending, from);
	for (size_t steps = 0; pending.count && !fate.is_read; steps++) {
		const struct instruction *at = pending.items[--pending.count];
		if (at && !map_add(&scratch, &seen, POINTER_KEY(at)))
			continue;
		fate.is_read = at && registers_have(at->reads, number);
		if (!at || at->flow == FLOW_CALL || steps > FARTHEST) {
			fate.is_handed_on = true;
			continue;
		}
		fate.is_returned |= at->flow == FLOW_RETURN;
		if (registers_have(at->writes, number))
			continue;
		if (instruction_jumps(at))
			PUSH(&scratch, &pending, code_at(code, at->target));
		if (instruction_falls_through(at))
			PUSH(&scratch, &pending, code_next(code, at));
	}
	return fate;
}

bool routine_may_read_at_entry(struct routine *routine, unsigned number)
{
	struct fate fate = fate_of(routine, code_at(routine_code(routine), routine->entry), number);
	return fate.is_read || fate.is_handed_on;
}

bool routine_reads_at_entry(struct routine *routine, unsigned number)
{
	return fate_of(routine, code_at(routine_code(routine), routine->entry), number).is_read;
}

static bool is_filled_for(const struct call_site *site, unsigned number)
{
	enum { FARTHEST = 64 };
	const struct instruction *first = code_run_start(routine_code(site->caller), site->call, FARTHEST);
	for (const struct instruction *at = site->call; at-- > first;)
		if (registers_have(registers_union(at->reads, at->writes), number))
			return registers_have(at->writes, number) && registers_count(at->writes) == 1;
	return false;
}

bool routine_has_caller_filling(struct arena *arena, struct routine *routine, unsigned number)
{
	call_site_list callers = routine_callers(arena, routine, CALLERS_ASKED);
	FOR_EACH(site, &callers)
		if (is_filled_for(site, number))
			return true;
	return false;
}

static bool is_unchanged(const struct code *code, const struct instruction *at, unsigned number)
{
	return code->frames && registers_have(code->frames[at - code->instructions.items].unchanged, number);
}

static bool copies_entry_value(const struct code *code, const struct instruction *at, unsigned number)
{
	return at->only_copies && !at->reads_memory && !at->writes_memory &&
	       registers_equal(at->reads, registers_of(number)) && is_unchanged(code, at, number);
}

struct copy_search {
	struct routine *routine;
	unsigned original, copy;
	bool may_differ;
};

static bool look_for_copy(void *context, const struct instruction *at)
{
	struct copy_search *search = context;
	struct routine *routine = search->routine;
	if (registers_have(at->writes, search->copy)) {
		search->may_differ |= !copies_entry_value(routine_code(routine), at, search->original);
		return false;
	}
	search->may_differ |= at->address == routine->entry ||
	                      (at->flow == FLOW_CALL && !arch_register(routine->image->arch, search->copy)->preserved);
	return !search->may_differ;
}

/* On every way there: on just one, the register may stand in for a pointer that is not yet set. */
static bool base_is_copy(struct routine *routine, const struct instruction *store, unsigned original)
{
	struct copy_search search = { routine, original, store->memory_base, false };
	return code_walk_back(routine, store->address, look_for_copy, &search) && !search.may_differ;
}

bool routine_stores_through(struct routine *routine, unsigned number)
{
	const struct code *code = routine_code(routine);
	register_set copies = NO_REGISTERS;
	FOR_EACH(at, &code->instructions) {
		if (copies_entry_value(code, at, number))
			registers_add(&copies, at->writes);
		if (!at->writes_memory || !at->memory_size)
			continue;
		if (at->memory_base == number
		            ? is_unchanged(code, at, number)
		            : registers_have(copies, at->memory_base) && base_is_copy(routine, at, number))
			return true;
	}
	return false;
}

register_set routine_results_used(struct arena *arena, struct routine *routine, register_set wanted)
{
	call_site_list callers = routine_callers(arena, routine, CALLERS_ASKED);
	register_set used = NO_REGISTERS;
	FOR_EACH(site, &callers) {
		const struct instruction *next = code_next(routine_code(site->caller), site->call);
		for (unsigned number = 0; number < MAX_REGISTERS; number++)
			if (registers_have(registers_without(wanted, used), number) &&
			    fate_of(site->caller, next, number).is_read)
				registers_add(&used, registers_of(number));
	}
	return used;
}

/* A multiplication fills a second register unasked, and a pop may only move the stack pointer. */
static bool writes_on_purpose(const struct arch *arch, const struct instruction *at, unsigned number)
{
	register_set others = registers_union(registers_of(arch->sp), registers_of(arch->results.integers[0]));
	return at->flow == FLOW_NEXT && registers_have(at->writes, number) && !instruction_writes(at, others);
}

bool routine_returns_in(struct arena *arena, struct routine *routine, unsigned number)
{
	const struct code *code = routine_code(routine);
	FOR_EACH(at, &code->instructions) {
		if (!writes_on_purpose(routine->image->arch, at, number))
			continue;
		struct fate fate = fate_of(routine, code_next(code, at), number);
		if (fate.is_returned && !fate.is_read && !fate.is_handed_on)
			return true;
	}
	return !registers_are_empty(routine_results_used(arena, routine, registers_of(number)));
}

struct load_search {
	unsigned number;
	uint64_t size;
	bool is_found;
};

static bool look_for_load(void *context, const struct instruction *at)
{
	struct load_search *search = context;
	if (at->flow != FLOW_CALL && !registers_have(at->writes, search->number))
		return true;
	search->is_found |=
		at->flow != FLOW_CALL && at->reads_memory && (!at->memory_size || at->memory_size >= search->size);
	return false;
}

bool routine_may_return_load(struct routine *routine, unsigned number, uint64_t size)
{
	struct load_search search = { number, size, false };
	FOR_EACH(at, &routine_code(routine)->instructions)
		if (at->flow == FLOW_RETURN)
			code_walk_back(routine, at->address, look_for_load, &search);
	return search.is_found;
}
