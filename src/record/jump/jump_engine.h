/*
 * The jump engine is the ptrace engine with a cheaper way to fire. Where it is safe, the probed code gets a jump to a
 * *stub*, which the program runs itself: it judges the condition, reads the values into its thread's ring, runs the
 * displaced instructions, and jumps back.
 *
 *     the program                 the trampoline              the body
 *     1139: jmp  ------------->   call  ------------------>   save registers; is the recorder alive?
 *           (was push, mov, sub)  push %rbp            <--    condition; reads; publish the record
 *                                 mov  %rsp,%rbp
 *     1141: ...  <-------------   sub  $16,%rsp; jmp
 *
 * The tracer stays attached, to follow threads and files, to serve the places that took no jump, and to keep every
 * signal handler from seeing a thread in a stub.
 */
#pragma once

#include "record/jump/recorder.h"

#define AS_UNDER_PTRACE "a hit there costs what it does under ptrace"

/* Of the windows that were occupied. */
struct retries {
	uint64_t due_at; /* or 0 */
	uint64_t began_at, paused_ns;
	uint64_t next_try_ms; /* since it began */
	unsigned count;
};

/* Those that the tracer had to do itself. */
struct slow_hits {
	uint64_t count, most;
	const struct site *busiest;
	struct map counts; /* by breakpoint */
};

struct jump_engine {
	struct ptrace_engine ptrace;
	struct tracer_hooks hooks;
	struct engine plain; /* the ptrace engine's own functions */
	const struct tracer_hooks *plain_hooks;
	const char *why_no_jumps;    /* on this machine; or NULL */
	struct stub_options options; /* but for the area */
	struct map files;            /* from a traced_file to its jump_file */
	struct recorder recorder;
	unsigned plans_added;
	uint64_t waits_checked_at, names_checked_at;
	struct retries retries;
	struct slow_hits at_jumps, at_breakpoints;
};

struct engine *jump_engine_new(void);
/* Why this machine can have no jumps, or NULL. */
const char *jump_engine_obstacle(void);

static inline struct jump_engine *jump_engine_of(struct tracer *tracer)
{
	return CONTAINER_OF(ptrace_engine_of(tracer), struct jump_engine, ptrace);
}
