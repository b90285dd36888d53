/* What the jump engine (record/jump/) adds to this one. Under --engine ptrace there are none. */
#pragma once

#include "record/inferior/tracer.h"
#include "record/ptrace/traced_file.h"

struct jump_hooks {
	/* It may add the breakpoints of intercepted functions. No process has the file's probes yet. */
	void (*on_new_file)(struct tracer *tracer, struct traced_file *file);
	/* Before the files that a process has are given their probes. */
	void (*before_placing)(struct tracer *tracer, struct task *task, const maps_lines *lines);
	/* Sets the jumps that it can, and `has_jump`. The breakpoints come next. */
	void (*patch)(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded);
	bool (*has_a_jump_in_place)(const struct space *space, const struct loaded_file *loaded);
	/* Clears `has_jump` where the file's own code is back. */
	void (*find_lost_jumps)(const struct space *space, struct loaded_file *loaded);
	/* Every thread is stopped, and outside the stubs. */
	void (*unpatch)(const struct space *space, const struct loaded_file *loaded);
	void (*unmap_stubs)(struct tracer *tracer, struct task *task, const struct loaded_file *loaded);
	/* Puts the program's own bytes in a copy of its memory. */
	void (*hide_patches)(const struct loaded_file *loaded, uint64_t address, void *bytes, size_t size);

	/* If the thread is in a stub, sets the registers to the program's own. */
	bool (*leave_stub)(const struct task *task, struct thread_registers *general);
	/* For a thread in a stub. Either it resumes the thread and returns true, or it moves it out for the signal. */
	bool (*take_signal)(struct tracer *tracer, struct task *task, siginfo_t *info,
	                    struct thread_registers *general);
	/* Whether a hit may raise SIGTRAP in the thread; loading a library aside. */
	bool (*may_trap)(const struct task *task);
	/* The tracer itself is doing a hit, of a thread that waits. */
	void (*on_hit)(struct tracer *tracer, struct task *task, const struct loaded_file *loaded,
	               const struct breakpoint *breakpoint, const struct machine *machine);
	void (*on_tls_block)(const struct task *task, const struct loaded_file *loaded, uint64_t thread_pointer,
	                     uint64_t block);

	/* In place of tracer_advance, while the recording lasts. */
	struct error *(*advance)(struct tracer *tracer);
	/* From now on the stubs only pass through. A signal handler may call this and the next. */
	void (*silence)(void);
	/* Whether a stub has raised the thread's signal; then it has been set to go on without it. */
	bool (*skip_hit)(const struct tracer *tracer, const struct task *task);
	/* Before a thread is let go. */
	void (*release_thread)(struct tracer *tracer, struct task *task);
};
