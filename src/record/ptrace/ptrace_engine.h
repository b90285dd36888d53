/*
 * The ptrace engine. A breakpoint stays in place for the whole run: the thread that hits it is read, and then sent
 * through a detour, a copy of the displaced instruction that jumps back. So a hit is one stop of one thread. No
 * signal handler ever sees a thread in a detour, which lets the detours be removed once every thread has stopped.
 *
 *     the program                       the detour
 *     1139: int3   (was push %rbp)  ->  push %rbp
 *     113a: mov %rsp,%rbp           <-  jmp 113a
 */
#pragma once

#include "base/map.h"
#include "record/inferior/tracer.h"
#include "record/ptrace/traced_file.h"

struct ptrace_engine {
	struct tracer tracer;
	VEC(struct traced_file *) files;
	address_list removed_copies; /* of breakpoints */
	struct map tls_blocks;       /* from an image to its expr */
	const struct image *libc;
	const struct thread_db *libc_layout;
	bool has_noted_hidden_maps;
	bool is_mending;
	struct task *firing; /* while the session has its hit */
};

struct engine *ptrace_engine_new(void);

static inline struct ptrace_engine *ptrace_engine_of(struct tracer *tracer)
{
	return CONTAINER_OF(tracer, struct ptrace_engine, tracer);
}
