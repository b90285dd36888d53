/*
 * Which task a BPF program runs for, and whether that is recorded. A kprobe's program runs for every task, before perf
 * has a say. So MAP_FAMILY has a bit for each recorded process, and a program on the kernel's fork copies it to each
 * child.
 */
#pragma once

#include "tracefs/bpf/machine/kernel_structs.h"
#include "tracefs/bpf/machine/shared.h"

struct task_filter {
	uint64_t pid_namespace; /* the recorder's, by its inode; 0 for the first */
	int32_t own_pid;        /* whose hits are left out; or -1 */
	bool keeps_to_family;
	int32_t awaited_pid; /* of a command that is not recorded until its exec; or 0 */
};

/* Stores AT_PID and AT_TID as the recorder sees them, or 0. It overwrites R7 to R9. */
void compile_task_filter(struct assembly *code, struct kernel_structs *structs, const struct task_filter *filter,
                         struct label *is_foreign);

/* For the raw tracepoint sched_process_fork. */
struct assembly fork_follower_compile(struct arena *arena, struct kernel_structs *structs, uint64_t pid_namespace);

/* Reads `size` bytes of the kernel's memory at `from` + `offset` into `to`. It overwrites R0 to R5. */
void compile_kernel_read(struct assembly *code, unsigned size, unsigned to, unsigned from, int32_t offset);
