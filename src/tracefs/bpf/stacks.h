/* A hit's stack, copied by BPF once a condition has held. It is what a perf sample would have. */
#pragma once

#include "tracefs/bpf/machine/kernel_structs.h"
#include "tracefs/bpf/machine/shared.h"

struct stack_options {
	size_t user_size;
	size_t kernel_depth; /* 0 for a uprobe */
};

/* What a stack adds to a record at most. */
size_t stack_room(const struct stack_options *options);

/* Adds it to a record of up to `largest_record` bytes. The slot needs a page more than the two take. */
void compile_stack(struct assembly *code, const struct stack_options *options, size_t largest_record);

/* From the start of the struct logged_stack. */
static inline size_t stack_user_part_at(const struct stack_options *options)
{
	return sizeof(struct logged_stack) + options->kernel_depth * sizeof(uint64_t);
}
