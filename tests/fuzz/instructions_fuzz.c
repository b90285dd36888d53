/* Any bytes, as code or as an SDT operand, for each processor: all that can be asked about them has an answer. */
#include "arch/arch.h"
#include "input.h"

enum { CODE_AT = 0x401000 };

static void describe(struct arena *arena, const struct arch *arch, const struct instruction *instruction)
{
	struct store store;
	arch->uprobe_refusal(instruction);
	arch->uprobe_emulates(instruction);
	arch->can_displace(instruction);
	arch->describe_store(arena, instruction, &store);
	if (instruction->flow == FLOW_BRANCH)
		arch->branch_taken(arena, instruction);
	if (instruction->flow == FLOW_JUMP && !instruction->target)
		arch->jump_target(arena, instruction);
	for (unsigned number = 0; arch->written_value && number < arch->register_count; number++)
		if (instruction_writes(instruction, registers_of(number)))
			arch->written_value(arena, instruction, number);
}

static void read_code(struct arena *arena, const struct arch *arch, const uint8_t *bytes, size_t size)
{
	VEC(struct instruction) code = { 0 };
	struct instruction next;
	for (size_t at = 0; at < size && arch->decode(bytes + at, size - at, CODE_AT + at, &next); at += next.length) {
		if (!next.length || next.length > size - at)
			abort();
		PUSH(arena, &code, next);
	}
	struct code_trace trace = { code.items, code.count, CODE_AT,
		                    .frames = ARENA_ARRAY(arena, struct traced_frame, code.count) };
	if (arch->trace_code && code.count)
		arch->trace_code(arena, &trace);
	FOR_EACH(instruction, &code)
		describe(arena, arch, instruction);
	arch->scan_calls(arena, bytes, size, CODE_AT, &(call_list){ 0 });
	arch->scan_stores(arena, bytes, size, CODE_AT, &(reference_list){ 0 });
	arch->scan_references(arena, bytes, size, CODE_AT, true, &(address_list){ 0 });
}

static const struct expr *find_symbol(void *arena, const char *name)
{
	return strlen(name) % 2 ? expr_constant(arena, CODE_AT) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct arch *const arches[] = { &arch_x86_64, &arch_aarch64 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *operand = strndup((const char *)data, size);
	for (size_t i = 0; i < COUNT_OF(arches); i++) {
		read_code(&arena, arches[i], data, size);
		arches[i]->sdt_operand(&arena, operand, find_symbol, &arena);
	}
	return 0;
}
