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
#include "record/ptrace/jump_hooks.h"

struct ptrace_engine {
	struct tracer tracer;
	const struct jump_hooks *jumps; /* or NULL */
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
/* For an engine that starts with this one, in memory from xalloc. */
void ptrace_engine_init(struct ptrace_engine *engine);

static inline struct ptrace_engine *ptrace_engine_of(struct tracer *tracer)
{
	return CONTAINER_OF(tracer, struct ptrace_engine, tracer);
}

static inline const struct jump_hooks *jumps_of(const struct tracer *tracer)
{
	return CONTAINER_OF(tracer, const struct ptrace_engine, tracer)->jumps;
}
