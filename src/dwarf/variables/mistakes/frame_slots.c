/*
 * The debug info gives a variable its slot for its whole scope, though the optimiser may keep the value in a register
 * and store it late, on some ways only, or never. The instructions that name the slot show which:
 *
 *     mov  %eax,12(%rsp)      a store
 *     mov  12(%rsp),%eax      a load
 *     lea  12(%rsp),%rdi      its address escapes: from here on, any call may read or write it
 *     lea  12(%rsp),%rbx      the same, but %rbx is preserved, so it is a holder:
 *                             each later use of it may fill the slot
 *
 * The stack pointer moves, so two instructions are compared by their offsets from the CFA. Only a store that is yet to
 * come is looked for by its plain offset (struct slot), within a run of code that leaves the base register alone.
 *
 * A routine may have thousands of slots, so the walks stop only where its slot_index says that one may be concerned.
 */
#include "dwarf/variables/mistakes/frame_slots.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/slot_index.h"

struct slot {
	const struct code *code;
	unsigned base;
	int64_t offset;
};

static bool find_slot(const struct point *point, const struct expr *address, struct slot *slot)
{
	const struct arch *arch = point->instance->routine->image->arch;
	const struct expr *base = expr_base(address, &slot->offset);
	slot->code = routine_code(point->instance->routine);
	slot->base = (unsigned)base->number;
	return base->kind == EXPR_REGISTER && (slot->base == arch->sp || slot->base == arch->frame_pointer);
}

static bool touches(const struct slot *slot, const struct instruction *instruction)
{
	return instruction->memory_size && instruction->memory_base == slot->base &&
	       instruction->memory_offset <= slot->offset &&
	       slot->offset < instruction->memory_offset + instruction->memory_size;
}

static bool takes_address(const struct instruction *instruction)
{
	return instruction->memory_size && !registers_are_empty(instruction->writes) && !instruction->reads_memory &&
	       !instruction->writes_memory;
}

static bool moves_base(const struct slot *slot, const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT && registers_have(instruction->writes, slot->base);
}

/* Whether the location took effect in this run of code, and was not just stored to. */
static bool is_newly_stated(const struct slot *slot, const struct instruction *at, uint64_t stated_from)
{
	for (const struct instruction *before;
	     !code_jumps_to(slot->code, at->address).count && (before = code_previous(slot->code, at)); at = before) {
		if (touches(slot, before))
			return !before->writes_memory && before->address < stated_from;
		if (before->flow == FLOW_BRANCH || moves_base(slot, before))
			break;
	}
	return at->address <= stated_from;
}

bool slot_awaits_its_store(const struct point *point, const struct expr *address, uint64_t stated_from)
{
	struct slot slot;
	if (!find_slot(point, address, &slot))
		return false;
	const struct instruction *start = code_at(slot.code, point->address);
	for (const struct instruction *at = start; at && at->flow == FLOW_NEXT && !moves_base(&slot, at);
	     at = code_next(slot.code, at))
		if (touches(&slot, at))
			return at->writes_memory && !at->reads_memory && is_newly_stated(&slot, start, stated_from);
	return false;
}

bool instruction_writes_slot(const struct point *point, const struct instruction *instruction,
                             const struct expr *address)
{
	struct slot slot;
	return !find_slot(point, address, &slot) || (instruction->writes_memory && touches(&slot, instruction));
}

enum {
	LARGEST_CHECKED = 256,
	ADDRESS_SLACK = 16, /* loops start from just outside an array */
};

/* What is known, during one question, of the uses of one slot. */
struct slot_use {
	struct arena *arena;
	struct routine *routine;
	const struct slot_index *index;
	number_list accesses; /* the instructions that name it; at first, those that name its first byte */
	register_set frame_registers;
	int64_t start, size; /* of the object, from the CFA */
	bool written[LARGEST_CHECKED];
	bool escapes;         /* its address is taken, so anything may write it */
	register_set holders; /* registers that keep its address for later, as one does throughout a loop */
	bool has_untouched_way;
};

/* Turns an offset from `base`, as that is at the instruction, into one from the CFA. `at` may be NULL. */
static bool offset_from_cfa(const struct slot_use *use, const struct instruction *at, unsigned base, int64_t *offset)
{
	int64_t distance;
	if (!at || !frame_cfa_distance(use->routine, at, base, &distance))
		return false;
	*offset -= distance;
	return true;
}

/* False unless `location` is a slot at a known distance from the CFA. */
static bool begin_use(struct arena *arena, const struct point *point, const struct location *location,
                      struct slot_use *use)
{
	struct slot slot;
	*use = (struct slot_use){ .arena = arena, .routine = point->instance->routine };
	if (location->kind != LOCATION_MEMORY || !find_slot(point, location->expr, &slot) ||
	    !offset_from_cfa(use, code_at(slot.code, point->address), slot.base, &slot.offset))
		return false;
	use->start = slot.offset;
	use->index = routine_slot_index(use->routine, slot.base);
	use->accesses = slot_index_accesses(arena, use->index, use->start, use->start);
	use->frame_registers = use->index->frame_registers;
	return true;
}

/* The instructions that name the slot or read a holder, and the two lists. `more` may be NULL. */
static stop_lists stops_of(const struct slot_use *use, const number_list *flow, const number_list *more)
{
	stop_lists stops = { 0 };
	PUSH(use->arena, &stops, &use->accesses);
	PUSH(use->arena, &stops, flow);
	if (more)
		PUSH(use->arena, &stops, more);
	for (unsigned number = 0; number < MAX_REGISTERS; number++)
		if (registers_have(use->holders, number))
			PUSH(use->arena, &stops, &use->index->readers[number]);
	return stops;
}

static bool walk_back(struct slot_use *use, uint64_t address, bool (*visit)(void *, const struct instruction *))
{
	stop_lists stops = stops_of(use, &use->index->joins, &use->index->loose_uses);
	return code_walk_back_among(use->routine, address, &stops, visit, use);
}

static bool note_writes(void *context, const struct instruction *at)
{
	struct slot_use *use = context;
	bool is_plain = at->memory_size && registers_have(use->frame_registers, at->memory_base);
	if (at->flow != FLOW_NEXT || !instruction_reads(at, use->frame_registers) ||
	    (is_plain && at->reads_memory && !at->writes_memory) || instruction_writes(at, use->frame_registers))
		return true;
	int64_t offset = at->memory_offset;
	if (!is_plain || !offset_from_cfa(use, at, at->memory_base, &offset)) {
		use->escapes |= at->writes_memory || !at->reads_memory;
	} else if (!at->writes_memory) {
		use->escapes |=
			offset >= use->start - ADDRESS_SLACK && offset <= use->start + use->size + ADDRESS_SLACK;
	} else {
		for (int64_t byte = MAX(offset - use->start, 0);
		     byte < MIN(offset + at->memory_size - use->start, use->size); byte++)
			use->written[byte] = true;
	}
	return !use->escapes;
}

const struct location *slot_written_part(struct arena *arena, const struct point *point,
                                         const struct location *location, uint64_t size, const struct reason *reason)
{
	struct slot_use use;
	if (size == 0 || size > LARGEST_CHECKED || !begin_use(arena, point, location, &use) || use.start >= 0)
		return location;
	use.size = (int64_t)size;
	use.accesses =
		slot_index_accesses(arena, use.index, use.start - ADDRESS_SLACK, use.start + use.size + ADDRESS_SLACK);
	if (!walk_back(&use, point->address, note_writes) || use.escapes)
		return location;
	piece_list pieces = { 0 };
	for (uint64_t byte = 0; byte < size; byte++) {
		if (byte && use.written[byte] == use.written[byte - 1])
			pieces.items[pieces.count - 1].bits += 8;
		else
			PUSH(arena, &pieces,
			     { 8, use.written[byte] ? location_part(arena, location, byte * 8, 0)
			                            : location_missing(arena, reason) });
	}
	return pieces.count == 1 ? pieces.items[0].location : location_pieces(arena, pieces);
}

static bool overlaps(const struct slot_use *use, const struct instruction *at)
{
	int64_t offset = at->memory_offset;
	return at->memory_size && offset_from_cfa(use, at, at->memory_base, &offset) && offset <= use->start &&
	       use->start < offset + at->memory_size;
}

static bool may_fill(const struct slot_use *use, const struct instruction *at)
{
	if (overlaps(use, at))
		return at->writes_memory || (!at->reads_memory && !instruction_writes(at, use->holders));
	return instruction_reads(at, use->holders) && !instruction_writes(at, use->frame_registers);
}

static void add_targets(struct arena *arena, const struct code *code, const struct instruction *at,
                        address_list *targets)
{
	if (at->target) {
		PUSH(arena, targets, at->target);
		return;
	}
	FOR_EACH(jump, &code->jumps)
		if (jump->from == at)
			PUSH(arena, targets, jump->target);
}

/* With `only_by_name`, a read through a pointer is none, and a slot whose address is taken is about to be filled. */
static bool is_read_later(const struct slot_use *use, uint64_t address, bool only_by_name)
{
	const struct code *code = routine_code(use->routine);
	AUTO_ARENA struct arena scratch = { 0 };
	bool *seen = ARENA_ARRAY(&scratch, bool, code->instructions.count);
	address_list pending = { 0 };
	stop_lists stops = stops_of(use, &use->index->forks, only_by_name ? NULL : &use->index->blind_reads);
	PUSH(&scratch, &pending, address);
	while (pending.count) {
		const struct instruction *at = code_at(code, pending.items[--pending.count]);
		for (; at && !seen[at - code->instructions.items]; at = code_next_among(code, at, &stops)) {
			seen[at - code->instructions.items] = true;
			bool may_read = instruction_reads_blindly(at, use->frame_registers) ||
			                (instruction_jumps(at) && !at->target);
			if ((at->reads_memory && overlaps(use, at)) || (may_read && !only_by_name))
				return true;
			if (may_fill(use, at) && (only_by_name || at->writes_memory))
				break;
			if (instruction_jumps(at))
				add_targets(&scratch, code, at, &pending);
		}
	}
	return false;
}

bool slot_is_dead(struct arena *arena, const struct point *point, const struct location *location)
{
	struct slot_use use;
	return begin_use(arena, point, location, &use) && !is_read_later(&use, point->address, false);
}

address_list slot_stores(struct arena *arena, const struct point *point, const struct location *location)
{
	struct slot_use use;
	address_list stores = { 0 };
	if (!begin_use(arena, point, location, &use))
		return stores;
	FOR_EACH(position, &use.accesses) {
		const struct instruction *at = &routine_code(use.routine)->instructions.items[*position];
		if (at->writes_memory)
			PUSH(arena, &stores, at->address);
	}
	return stores;
}

static bool look_for_untouched_way(void *context, const struct instruction *at)
{
	struct slot_use *use = context;
	bool copies_frame_register = at->flow == FLOW_NEXT && !at->memory_size &&
	                             instruction_reads(at, use->frame_registers) &&
	                             !instruction_writes(at, use->frame_registers);
	if (copies_frame_register || may_fill(use, at))
		return false;
	use->has_untouched_way |= at->address == use->routine->entry;
	return !use->has_untouched_way;
}

struct writer_search {
	register_set holder;
	const struct instruction *writer;
	bool has_others;
};

static bool look_for_writer(void *context, const struct instruction *at)
{
	struct writer_search *search = context;
	if (!instruction_writes(at, search->holder))
		return true;
	search->has_others |= search->writer && search->writer != at;
	search->writer = at;
	return false;
}

/*
 * gcc may describe a slot by way of a register that keeps its address.
 * Seen with gcc 12: stale_locations.c, spell, at -O2.
 */
static bool begin_use_through_holder(struct arena *arena, const struct point *point, const struct location *location,
                                     struct slot_use *use)
{
	if (location->kind != LOCATION_MEMORY || location->expr->kind != EXPR_REGISTER)
		return false;
	struct writer_search search = { .holder = expr_registers(location->expr) };
	code_walk_back(point->instance->routine, point->address, look_for_writer, &search);
	const struct instruction *writer = search.writer;
	if (!writer || search.has_others || !takes_address(writer))
		return false;
	struct point there = { .instance = point->instance, .address = writer->address };
	const struct expr *address =
		expr_with(arena, OP_ADD, expr_register(arena, writer->memory_base), (uint64_t)writer->memory_offset);
	return begin_use(arena, &there, location_memory(arena, address, SPACE_OWN), use);
}

bool slot_may_be_skipped(struct arena *arena, const struct point *point, const struct location *location)
{
	struct slot_use use;
	if (!(begin_use(arena, point, location, &use) || begin_use_through_holder(arena, point, location, &use)) ||
	    use.start >= 0)
		return false;
	bool is_address_taken = false;
	FOR_EACH(position, &use.accesses) {
		const struct instruction *at = &routine_code(use.routine)->instructions.items[*position];
		if (!takes_address(at))
			continue;
		const struct register_info *holder =
			arch_register(use.routine->image->arch, registers_first(at->writes));
		if (holder && holder->preserved)
			registers_add(&use.holders, at->writes);
		is_address_taken = true;
	}
	if (!is_address_taken)
		return false;
	walk_back(&use, point->address, look_for_untouched_way);
	return use.has_untouched_way && !is_read_later(&use, point->address, true);
}

bool slot_is_like_a_spill(struct arena *arena, const struct point *point, const struct expr *address)
{
	struct slot slot;
	struct slot_use use = { .arena = arena, .routine = point->instance->routine };
	if (!find_slot(point, address, &slot))
		return false;
	/* Where the CFA goes by another register, offsets are compared as they stand. */
	offset_from_cfa(&use, code_at(slot.code, point->address), slot.base, &slot.offset);
	bool holds_word = false;
	FOR_EACH(at, &slot.code->instructions) {
		int64_t offset = at->memory_offset;
		if (!at->memory_size || at->memory_base != slot.base)
			continue;
		offset_from_cfa(&use, at, slot.base, &offset);
		if (offset == slot.offset && takes_address(at))
			return false;
		holds_word |= instruction_access_at(at, at->memory_offset + slot.offset - offset) == sizeof(uint64_t);
	}
	return holds_word;
}

bool is_argument_slot(const struct location *location, int64_t *offset)
{
	return frame_offset_of(location, offset) && *offset >= 0;
}

static bool may_use_argument(const struct slot_use *use, const struct instruction *at)
{
	int64_t offset = at->memory_offset;
	if (at->flow != FLOW_NEXT)
		return false;
	if (at->memory_size && offset_from_cfa(use, at, at->memory_base, &offset))
		return offset < use->start + use->size && use->start < offset + at->memory_size;
	/* Such as an access with an index. */
	register_set cfa_register = expr_registers(frame_cfa_at(use->arena, use->routine, at->address));
	return instruction_reads(at, cfa_register) && !instruction_writes(at, use->frame_registers);
}

bool argument_slot_is_unused(struct arena *arena, struct routine *routine, const struct location *location,
                             uint64_t size)
{
	const struct arch *arch = routine->image->arch;
	struct slot_use use = { .arena = arena, .routine = routine, .size = (int64_t)size };
	if (!is_argument_slot(location, &use.start))
		return false;
	use.frame_registers = registers_union(registers_of(arch->sp), registers_of(arch->frame_pointer));
	FOR_EACH(instruction, &routine_code(routine)->instructions)
		if (may_use_argument(&use, instruction))
			return false;
	return true;
}
