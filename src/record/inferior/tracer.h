/*
 * Following processes with ptrace: their threads, their address spaces, and what they map. How an engine makes a site
 * fire is not known here. The engine embeds a tracer, and is called through its hooks.
 */
#pragma once

#include <unistd.h>

#include "arch/live.h"
#include "record/engine/engine.h"
#include "record/inferior/space.h"
#include "record/inferior/task.h"

struct wait_result {
	pid_t tid;
	int status;
};

struct tracer_hooks {
	/* A thread has stopped or ended. It stays stopped until the engine resumes it. */
	struct error *(*on_wait)(struct tracer *tracer, struct wait_result result);
	/* A thread is about to run for the first time under the tracer. */
	void (*on_new_thread)(struct tracer *tracer, struct task *task);
	/* The mappings may have changed. `lines` is empty if the process is not dumpable, and so hides them. */
	void (*on_mappings)(struct tracer *tracer, struct task *task, const maps_lines *lines);
	/* A fork has copied the parent's memory, with the engine's patches. */
	void (*on_fork)(const struct space *parent, struct space *child);
	/* Each is called before the thing is freed, and may be NULL. */
	void (*on_task_end)(struct tracer *tracer, struct task *task);
	void (*on_space_end)(struct space *space);
};

struct tracer {
	struct engine engine;
	const struct tracer_hooks *hooks;
	const struct arch *arch;
	const struct live_arch *live;
	struct arena arena;
	struct task *tasks;
	VEC(struct wait_result) waits; /* those from next_wait on are not handled yet */
	size_t next_wait;
	struct error *held_error;  /* from a hit that came while all threads were being stopped */
	int descriptor_budget;     /* descriptors from this number on are not kept */
	struct space *over_budget; /* the one space whose memory is open on such a descriptor */
	bool has_noted_closed_memory;
	bool only_holds; /* for the kernel engine, so that its one breakpoint is in the loader */

	uint64_t time_reached; /* by an engine whose hits are handled later than they happen; else 0 */

	bool is_holding; /* every thread is to stop */
	bool is_leaving, has_left;
	bool command_has_executed;
};

static inline uint64_t page_bytes(void)
{
	return (uint64_t)getpagesize();
}

static inline uint64_t *pc_of(const struct tracer *tracer, struct thread_registers *general)
{
	return tracer->live->general(general, tracer->arch->pc);
}

/* The time for what a stopped thread has done. No hit from before it is still to come. */
static inline uint64_t tracer_now(const struct tracer *tracer)
{
	return tracer->time_reached ? tracer->time_reached : monotonic_ns();
}
