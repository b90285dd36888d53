#include "tracefs/bpf/machine/memory.h"

#include "arch/arch.h"

/* The kernel reads through a tagged pointer only for a program that has asked it to. Its own keep their ones. */
static void remove_tag(struct assembly *code)
{
	int tag_bits = __builtin_clzll(arch_of_host()->address_mask);
	if (!tag_bits)
		return;
	asm_apply_constant(code, BPF_LSH, R3, tag_bits);
	asm_apply_constant(code, BPF_ARSH, R3, tag_bits);
}

static void call_by_address(struct assembly *code, enum bpf_func_id for_kernel, enum bpf_func_id for_user)
{
	struct label is_users = { 0 }, done = { 0 };
	asm_jump_if_constant(code, R3, BPF_JSGE, 0, &is_users);
	asm_call(code, for_kernel);
	asm_jump(code, &done);
	asm_bind(code, &is_users);
	asm_call(code, for_user);
	asm_bind(code, &done);
}

/*
 * A page fault of the thread's own would wait for a userfaultfd's server, which may be this very thread. Reading as a
 * debugger does pages in all else, and fails there. That is slower, so it is only for what is not resident.
 */
static void copy_paging_in(struct assembly *code)
{
	struct label done = { 0 };
	for (unsigned argument = R1; argument <= R3; argument++)
		asm_store(code, 8, R10, AT_COPY + 8 * (int)(argument - R1), argument);
	asm_call(code, BPF_FUNC_probe_read_user);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, &done);
	asm_call(code, BPF_FUNC_get_current_task_btf);
	asm_move(code, R4, R0);
	asm_set(code, R5, 0);
	for (unsigned argument = R1; argument <= R3; argument++)
		asm_load(code, 8, argument, R10, AT_COPY + 8 * (int)(argument - R1));
	asm_call(code, BPF_FUNC_copy_from_user_task);
	asm_bind(code, &done);
}

void memory_copy(struct assembly *code, enum memory_access access)
{
	remove_tag(code);
	if (access == MEMORY_BY_ADDRESS)
		call_by_address(code, BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_user);
	else if (access == MEMORY_PAGED_IN)
		copy_paging_in(code);
	else
		asm_call(code, BPF_FUNC_probe_read_user);
}

/* For an empty string, Linux 6.12 and older give 0 instead of 1, and promise no NUL. */
void memory_copy_string(struct assembly *code, enum memory_access access)
{
	struct label done = { 0 };
	remove_tag(code);
	asm_store_constant(code, 1, R1, 0, 0);
	if (access == MEMORY_BY_ADDRESS)
		call_by_address(code, BPF_FUNC_probe_read_kernel_str, BPF_FUNC_probe_read_user_str);
	else
		asm_call(code, BPF_FUNC_probe_read_user_str);
	asm_jump_if_constant(code, R0, BPF_JNE, 0, &done);
	asm_set(code, R0, 1);
	asm_bind(code, &done);
}

void memory_rest_of_page(struct assembly *code, unsigned to, unsigned address)
{
	asm_move(code, to, address);
	asm_apply_constant(code, BPF_AND, to, MEMORY_PAGE_SIZE - 1);
	asm_apply_constant(code, BPF_XOR, to, MEMORY_PAGE_SIZE - 1);
	asm_apply_constant(code, BPF_ADD, to, 1);
}

static void advance(struct assembly *code, unsigned operation, unsigned size, unsigned base, int offset)
{
	asm_load(code, size, R1, base, offset);
	asm_apply(code, operation, R1, SPARE);
	asm_store(code, size, base, offset, R1);
}

static void append_page(struct assembly *code, enum memory_access access, size_t most, size_t largest_record,
                        struct label *done)
{
	struct label fits = { 0 };
	ASM_GET(code, R3, SLOT, struct slot, copy_from);
	ASM_GET(code, R2, SLOT, struct slot, copy_left);
	asm_jump_if_constant(code, R2, BPF_JEQ, 0, done);
	memory_rest_of_page(code, R4, R3);
	asm_jump_if(code, R2, BPF_JLE, R4, &fits);
	asm_move(code, R2, R4);
	asm_bind(code, &fits);
	/* These two never jump; they are for the verifier. */
	asm_jump_if_constant(code, R2, BPF_JGT, (int32_t)MIN(most, MEMORY_PAGE_SIZE), done);
	ASM_GET(code, R1, RECORD, struct hit_record, size);
	asm_jump_if_constant(code, R1, BPF_JGT, (int32_t)largest_record, done);
	asm_apply(code, BPF_ADD, R1, RECORD);
	asm_move(code, SPARE, R2);
	memory_copy(code, access);
	asm_jump_if_constant(code, R0, BPF_JNE, 0, done);
	advance(code, BPF_ADD, 8, SLOT, offsetof(struct slot, copy_from));
	advance(code, BPF_SUB, 8, SLOT, offsetof(struct slot, copy_left));
	advance(code, BPF_ADD, 4, RECORD, offsetof(struct hit_record, size));
}

void memory_append(struct assembly *code, enum memory_access access, size_t most, size_t largest_record)
{
	struct label done = { 0 };
	size_t pages = (most + 2 * MEMORY_PAGE_SIZE - 2) / MEMORY_PAGE_SIZE;
	for (size_t i = 0; i < pages; i++)
		append_page(code, access, most, largest_record, &done);
	asm_bind(code, &done);
}
