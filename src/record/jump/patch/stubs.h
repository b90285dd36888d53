/*
 * The code for one loaded file, in one mapping near it:
 *
 *     | the list of its patches (leftovers.h) | runtime | a body for each place | a trampoline for each window |
 *
 * It never changes once it is written. A child of fork has a copy at the same address, and so shares this with its
 * parent.
 */
#pragma once

#include "arch/x86/stub/logged.h"
#include "record/jump/windows/windows.h"
#include "record/ptrace/ptrace_engine.h"

/* A place's number is its breakpoint's index, with the number of its stubs in the process above that. */
enum { PLACE_BITS = 20, MOST_STUBS = 1 << (31 - PLACE_BITS) };

/* The sites at one address. A breakpoint that gains sites gets a new one. */
struct stub_plan {
	site_list sites;
	struct place_layout layout;
	bool wants_cpu;
};

/* What all loaded copies of a file have in common. */
struct jump_file {
	const struct traced_file *traced;
	window_list windows;
	const struct stub_plan **plans; /* by breakpoint, on first use */
};

struct stubs {
	unsigned users;
	struct jump_file *file;
	uint64_t bias;
	uint32_t number;
	size_t tls_slot;
	struct stub_code code;
	const struct stub_plan **plans; /* by breakpoint; NULL where it has no body */
	uint64_t *trampolines;          /* by window: the address, or 0 */
	struct arena arena;
};

/*
 * Compiles the windows that are wanted, and has the process map them. The caller has filled in the stubs up to
 * `tls_slot`.  Returns why it has failed, or NULL.
 */
const char *stubs_build(struct stubs *stubs, struct tracer *tracer, struct task *task, const maps_lines *lines,
                        const struct stub_options *options, const bool *is_wanted);
void stubs_release(struct stubs *stubs);

/* Bytes that replace the program's. */
struct patch {
	uint64_t address; /* in the process; 0 if there is none */
	uint64_t end;     /* of the instructions that it stands for */
	uint8_t size, bytes[LONG_JUMP_SIZE], original[LONG_JUMP_SIZE];
};

struct window_patches {
	struct patch jump, island;
};

/* For a window that has a trampoline. */
struct window_patches stubs_patches(const struct stubs *stubs, const struct window *window);
/* Puts the program's own bytes in a copy of its memory, for the jumps and the breakpoints. */
void stubs_hide(const struct stubs *stubs, uint64_t address, void *bytes, size_t size);
struct patched_range stubs_patched_range(const struct stubs *stubs);

static inline uint64_t stubs_trampoline(const struct stubs *stubs, const struct window *window)
{
	return stubs->trampolines[window - stubs->file->windows.items];
}

/* Whether its jump is set. */
static inline bool window_is_live(const struct loaded_file *loaded, const struct window *window)
{
	return loaded->has_jump[window->first_breakpoint];
}

static inline size_t place_index(uint32_t place)
{
	return low_bits(place, PLACE_BITS);
}

/* What the mapping starts with. The patches follow. */
struct patch_list {
	char magic[16];
	uint64_t count;
};

#define PATCH_LIST_MAGIC "probectl jumps 1"
