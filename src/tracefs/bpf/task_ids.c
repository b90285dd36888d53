#include "tracefs/bpf/task_ids.h"

enum { TASK = R7, PID = R8, LEVEL = R9 };
enum { DEEPEST_PID_NAMESPACE = 32, PF_FORKNOEXEC = 0x40 };

void compile_kernel_read(struct assembly *code, unsigned size, unsigned to, unsigned from, int32_t offset)
{
	asm_address(code, R3, from, offset);
	asm_address(code, R1, R10, AT_SCRATCH);
	asm_set(code, R2, size);
	asm_call(code, BPF_FUNC_probe_read_kernel);
	asm_load(code, size, to, R10, AT_SCRATCH);
}

/* Of the struct pid in PID, at LEVEL. */
static void read_in_namespace(struct assembly *code, struct kernel_structs *structs, unsigned size, const char *member)
{
	asm_move(code, R0, LEVEL);
	asm_apply_constant(code, BPF_MUL, R0, kernel_offset(structs, "upid", NULL));
	asm_apply(code, BPF_ADD, R0, PID);
	compile_kernel_read(code, size, R0, R0,
	                    kernel_offset(structs, "pid", "numbers") + kernel_offset(structs, "upid", member));
}

/* The helper for this knows only a task's innermost namespace, and the recorder's may be any above that. */
static void get_ids_in_namespace(struct assembly *code, struct kernel_structs *structs, uint64_t pid_namespace)
{
	struct label is_found = { 0 }, done = { 0 };
	int32_t thread_pid = kernel_offset(structs, "task_struct", "thread_pid");
	asm_store_constant(code, 4, R10, AT_PID, 0);
	asm_store_constant(code, 4, R10, AT_TID, 0);
	compile_kernel_read(code, 8, PID, TASK, thread_pid);
	asm_set(code, LEVEL, 0);
	size_t turn = asm_here(code);
	compile_kernel_read(code, 4, R0, PID, kernel_offset(structs, "pid", "level"));
	asm_jump_if(code, LEVEL, BPF_JGT, R0, &done);
	read_in_namespace(code, structs, 8, "ns");
	compile_kernel_read(code, 4, R0, R0, kernel_offset(structs, "pid_namespace", "ns.inum"));
	asm_set(code, R1, pid_namespace);
	asm_jump_if(code, R0, BPF_JEQ, R1, &is_found);
	asm_apply_constant(code, BPF_ADD, LEVEL, 1);
	asm_loop_if_constant(code, LEVEL, BPF_JLE, DEEPEST_PID_NAMESPACE, turn);
	asm_jump(code, &done);

	asm_bind(code, &is_found);
	read_in_namespace(code, structs, 4, "nr");
	asm_store(code, 4, R10, AT_TID, R0);
	compile_kernel_read(code, 8, PID, TASK, kernel_offset(structs, "task_struct", "group_leader"));
	compile_kernel_read(code, 8, PID, PID, thread_pid);
	read_in_namespace(code, structs, 4, "nr");
	asm_store(code, 4, R10, AT_PID, R0);
	asm_bind(code, &done);
}

static void get_current_ids(struct assembly *code, struct kernel_structs *structs, uint64_t pid_namespace)
{
	if (pid_namespace) {
		asm_call(code, BPF_FUNC_get_current_task);
		asm_move(code, TASK, R0);
		get_ids_in_namespace(code, structs, pid_namespace);
		return;
	}
	asm_call(code, BPF_FUNC_get_current_pid_tgid);
	asm_store(code, 4, R10, AT_TID, R0);
	asm_apply_constant(code, BPF_RSH, R0, 32);
	asm_store(code, 4, R10, AT_PID, R0);
}

/* Leaves the address of AT_PID's word in R1, and its bit in R2. */
static void find_in_family(struct assembly *code)
{
	asm_load(code, 4, R3, R10, AT_PID);
	asm_apply_constant(code, BPF_AND, R3, MOST_PIDS - 1);
	asm_move(code, R4, R3);
	asm_apply_constant(code, BPF_AND, R4, 63);
	asm_set(code, R2, 1);
	asm_apply(code, BPF_LSH, R2, R4);
	asm_apply_constant(code, BPF_RSH, R3, 6);
	asm_apply_constant(code, BPF_LSH, R3, 3);
	asm_map_value(code, R1, MAP_FAMILY);
	asm_apply(code, BPF_ADD, R1, R3);
}

static void get_membership(struct assembly *code, unsigned to)
{
	find_in_family(code);
	asm_load(code, 8, to, R1, 0);
	asm_apply(code, BPF_AND, to, R2);
}

void compile_task_filter(struct assembly *code, struct kernel_structs *structs, const struct task_filter *filter,
                         struct label *is_foreign)
{
	get_current_ids(code, structs, filter->pid_namespace);
	if (!filter->keeps_to_family) {
		asm_load(code, 4, R1, R10, AT_PID);
		asm_jump_if_constant(code, R1, BPF_JEQ, filter->own_pid, is_foreign);
		return;
	}
	get_membership(code, R0);
	asm_jump_if_constant(code, R0, BPF_JEQ, 0, is_foreign);
	if (!filter->awaited_pid)
		return;
	struct label is_another = { 0 };
	asm_load(code, 4, R1, R10, AT_TID);
	asm_jump_if_constant(code, R1, BPF_JNE, filter->awaited_pid, &is_another);
	asm_call(code, BPF_FUNC_get_current_task_btf);
	asm_load(code, 4, R1, R0, kernel_offset(structs, "task_struct", "flags"));
	asm_jump_if_constant(code, R1, BPF_JSET, PF_FORKNOEXEC, is_foreign);
	asm_bind(code, &is_another);
}

/* A child of a stranger may have the id of a member that has ended, so its bit is cleared. */
struct assembly fork_follower_compile(struct arena *arena, struct kernel_structs *structs, uint64_t pid_namespace)
{
	enum { IS_MEMBER = R6, CHILD_AT = 8 };
	struct assembly assembly = { .arena = arena }, *code = &assembly;
	struct label is_stranger = { 0 };
	asm_move(code, CONTEXT, R1);
	get_current_ids(code, structs, pid_namespace);
	asm_load(code, 8, TASK, CONTEXT, CHILD_AT);
	get_membership(code, IS_MEMBER);
	if (pid_namespace) {
		get_ids_in_namespace(code, structs, pid_namespace);
	} else {
		compile_kernel_read(code, 4, R0, TASK, kernel_offset(structs, "task_struct", "tgid"));
		asm_store(code, 4, R10, AT_PID, R0);
	}
	find_in_family(code);
	asm_jump_if_constant(code, IS_MEMBER, BPF_JEQ, 0, &is_stranger);
	asm_atomic(code, BPF_OR, R1, 0, R2);
	asm_return(code, 0);
	asm_bind(code, &is_stranger);
	asm_apply_constant(code, BPF_XOR, R2, -1);
	asm_atomic(code, BPF_AND, R1, 0, R2);
	asm_return(code, 0);
	return assembly;
}
