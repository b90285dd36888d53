/*
 * A computed goto, by clang:           A retpoline, which stands for jmp *%rax:
 *
 *     lea  ops(%rip),%rcx                  call 1f
 *     ...                                  ...            (a loop that is never run)
 *     jmp  *(%rcx,%rax,8)              1:  mov  %rax,(%rsp)
 *                                          ret
 *
 * Seen with gcc 12 and clang 14: indirect_jumps.c and its variants.
 */
#include "dwarf/code/indirect_jumps.h"

#include "image/relocations.h"

static bool is_label(struct routine *routine, uint64_t address)
{
	return address != routine->entry && code_at(routine_code(routine), address);
}

static bool refers_to_label_table(struct routine *routine, const struct instruction *instruction)
{
	return instruction->refers_to &&
	       is_label(routine, image_stored_pointer(routine->image, instruction->refers_to));
}

bool routine_has_computed_gotos(struct routine *routine)
{
	FOR_EACH(instruction, &routine_code(routine)->instructions)
		if (is_label(routine, instruction->refers_to) || refers_to_label_table(routine, instruction))
			return true;
	return false;
}

struct table_search {
	struct routine *routine;
	register_set base;
	bool has_other_value;
};

static bool look_for_write(void *context, const struct instruction *instruction)
{
	struct table_search *search = context;
	if (!instruction_writes(instruction, search->base))
		return true;
	search->has_other_value |= instruction->reads_memory || !refers_to_label_table(search->routine, instruction);
	return false;
}

bool jump_is_through_label_table(struct routine *routine, const struct instruction *jump)
{
	if (!jump->reads_memory || refers_to_label_table(routine, jump))
		return jump->reads_memory;
	FOR_EACH(load, &routine_code(routine)->instructions) {
		struct table_search search = { routine, registers_common(load->writes, jump->reads), false };
		if (registers_are_empty(search.base) || load->reads_memory || !refers_to_label_table(routine, load))
			continue;
		code_walk_back(routine, jump->address, look_for_write, &search);
		if (!search.has_other_value)
			return true;
	}
	return false;
}

static bool replaces_return_address(struct routine *routine, const struct instruction *store)
{
	const struct instruction *next = store ? code_next(routine_code(routine), store) : NULL;
	return next && routine->image->arch->return_address_size && next->flow == FLOW_RETURN &&
	       store->flow == FLOW_NEXT && store->writes_memory && !store->reads_memory && store->memory_size == 8 &&
	       store->memory_base == routine->image->arch->sp && store->memory_offset == 0;
}

const struct expr *retpoline_target(struct arena *arena, struct routine *routine, const struct instruction *call)
{
	const struct instruction *store = call->flow == FLOW_CALL ? code_at(routine_code(routine), call->target) : NULL;
	if (!replaces_return_address(routine, store))
		return NULL;
	register_set source = registers_without(store->reads, registers_of(store->memory_base));
	return registers_are_empty(source) ? NULL : expr_register(arena, registers_first(source));
}

bool return_is_retpoline(struct routine *routine, const struct instruction *instruction)
{
	return replaces_return_address(routine, code_containing(routine_code(routine), instruction->address - 1));
}

bool jump_ends_own_thunk(struct routine *routine, const struct instruction *jump)
{
	const struct code *code = routine_code(routine);
	const struct instruction *copy = jump->target ? NULL : code_previous(code, jump);
	if (!copy || !copy->only_copies || copy->address == routine->entry)
		return false;
	FOR_EACH(call, &code->instructions)
		if (call->flow == FLOW_CALL && call->target == copy->address)
			return true;
	return false;
}
