#include "dwarf/code/slot_index.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/traced_frames.h"

/* Keeps the order of signed numbers. */
static uint64_t as_unsigned(int64_t offset)
{
	return (uint64_t)offset ^ (UINT64_C(1) << 63);
}

bool instruction_reads_blindly(const struct instruction *at, register_set frame_registers)
{
	bool is_through_pointer = !at->refers_to && !registers_within(at->reads, frame_registers) &&
	                          !(at->memory_size && registers_have(frame_registers, at->memory_base));
	return at->flow == FLOW_CALL || (at->reads_memory && is_through_pointer);
}

static void add_instruction(struct slot_index *index, struct routine *routine, size_t position)
{
	struct arena *arena = &routine->image->arena;
	const struct code *code = routine_code(routine);
	const struct instruction *at = &code->instructions.items[position];
	int64_t distance;
	bool is_placed = at->memory_size && frame_cfa_distance(routine, at, at->memory_base, &distance);
	if (is_placed) {
		uint64_t first = as_unsigned(at->memory_offset) - (uint64_t)distance;
		PUSH(arena, &index->accesses.all,
		     { .first = first, .last = first + at->memory_size - 1, .value = position });
	}
	if (at->address == routine->entry || !code_previous(code, at) || code_jumps_to(code, at->address).count)
		PUSH(arena, &index->joins, position);
	if (instruction_jumps(at) || !code_next(code, at))
		PUSH(arena, &index->forks, position);
	if (instruction_reads(at, index->frame_registers) && !instruction_writes(at, index->frame_registers) &&
	    at->flow == FLOW_NEXT && !(is_placed && registers_have(index->frame_registers, at->memory_base)))
		PUSH(arena, &index->loose_uses, position);
	if (instruction_reads_blindly(at, index->frame_registers))
		PUSH(arena, &index->blind_reads, position);
	for (unsigned number = 0; number < MAX_REGISTERS; number++)
		if (registers_have(at->reads, number))
			PUSH(arena, &index->readers[number], position);
}

/* On arm64, one routine names its slots by the stack pointer and by the frame pointer. */
static bool has_traced_frame_pointer(struct routine *routine)
{
	unsigned frame_pointer = routine->image->arch->frame_pointer;
	int64_t depth;
	FOR_EACH(at, &routine_code(routine)->instructions)
		if (registers_have(at->writes, frame_pointer) &&
		    traced_depth(routine, instruction_end(at), frame_pointer, &depth))
			return true;
	return false;
}

const struct slot_index *routine_slot_index(struct routine *routine, unsigned base)
{
	bool is_new;
	struct slot_index *index =
		map_enter(&routine->image->arena, &routine->slot_indexes, KEY(base), sizeof(*index), &is_new);
	if (!is_new)
		return index;
	index->frame_registers = registers_union(registers_of(base), registers_of(routine->image->arch->sp));
	if (has_traced_frame_pointer(routine))
		registers_add(&index->frame_registers, registers_of(routine->image->arch->frame_pointer));
	for (size_t i = 0; i < routine_code(routine)->instructions.count; i++)
		add_instruction(index, routine, i);
	intervals_sort(&index->accesses);
	return index;
}

number_list slot_index_accesses(struct arena *arena, const struct slot_index *index, int64_t first, int64_t last)
{
	number_list positions = { 0 };
	intervals_find(arena, &index->accesses, as_unsigned(first), as_unsigned(last), &positions);
	SORT(&positions, compare_leading_u64);
	return positions;
}
