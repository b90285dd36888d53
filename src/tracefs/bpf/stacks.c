#include "tracefs/bpf/stacks.h"

#include "tracefs/bpf/machine/memory.h"

enum { STACK = SPARE };

size_t stack_room(const struct stack_options *options)
{
	return sizeof(uint64_t) + stack_user_part_at(options) + options->user_size;
}

/* Leaves in R3 where the program's registers are. */
static void copy_kernel_frames(struct assembly *code, size_t depth)
{
	asm_move(code, R1, CONTEXT);
	asm_address(code, R2, STACK, sizeof(struct logged_stack));
	asm_set(code, R3, depth * sizeof(uint64_t));
	asm_set(code, R4, 0);
	asm_call(code, BPF_FUNC_get_stack);
	ASM_PUT(code, STACK, struct logged_stack, kernel_size, R0);
	asm_call(code, BPF_FUNC_get_current_task_btf);
	asm_move(code, R1, R0);
	asm_call(code, BPF_FUNC_task_pt_regs);
	asm_move(code, R3, R0);
}

void compile_stack(struct assembly *code, const struct stack_options *options, size_t largest_record)
{
	const struct arch *arch = arch_of_host();
	struct label done = { 0 };
	ASM_GET(code, STACK, RECORD, struct hit_record, size);
	asm_jump_if_constant(code, STACK, BPF_JGT, (int32_t)largest_record, &done);
	asm_apply_constant(code, BPF_ADD, STACK, 7);
	asm_apply_constant(code, BPF_RSH, STACK, 3);
	asm_apply_constant(code, BPF_LSH, STACK, 3);
	ASM_PUT(code, RECORD, struct hit_record, stack_at, STACK);
	asm_address(code, R1, STACK, (int32_t)stack_user_part_at(options));
	ASM_PUT(code, RECORD, struct hit_record, size, R1);
	asm_apply(code, BPF_ADD, STACK, RECORD);
	asm_load(code, 8, R1, R10, AT_FIRED);
	ASM_PUT(code, STACK, struct logged_stack, fired_at, R1);

	if (options->kernel_depth) {
		copy_kernel_frames(code, options->kernel_depth);
	} else {
		ASM_PUT_CONSTANT(code, STACK, struct logged_stack, kernel_size, 0);
		asm_move(code, R3, CONTEXT);
	}
	asm_address(code, R1, STACK, offsetof(struct logged_stack, registers));
	asm_set(code, R2, arch->kernel.saved_count * sizeof(uint64_t));
	asm_call(code, BPF_FUNC_probe_read_kernel);

	asm_load(code, 8, R1, STACK,
	         (int)offsetof(struct logged_stack, registers) + saved_register_index(arch, arch->sp) * 8);
	ASM_PUT(code, SLOT, struct slot, copy_from, R1);
	ASM_PUT_CONSTANT(code, SLOT, struct slot, copy_left, (int32_t)options->user_size);
	memory_append(code, MEMORY_RESIDENT, options->user_size, largest_record + stack_room(options));
	asm_bind(code, &done);
}
