/* What the jump engine has in one address space. It outlives the space for as long as records from there wait. */
#pragma once

#include "record/jump/patch/stubs.h"
#include "record/jump/rings/area.h"

/* A word that points into a window. */
struct occupant {
	uint64_t word;    /* or 0 */
	uint64_t address; /* 0 for a cause that does not pass */
};

/* It has breakpoints for now, as it was occupied (occupied.h). */
struct deferred_window {
	const struct stubs *stubs;
	const struct window *window;
	struct occupant occupant;
};

struct patched_space {
	unsigned users;
	struct area *area;         /* NULL until the first jump */
	bool borrows_area;         /* it is a parent's, so no thread here may have a ring */
	bool needs_own_area;       /* it has just been forked */
	VEC(struct stubs *) stubs; /* by number; NULL where the file has gone */
	VEC(struct patched_range) ranges;
	VEC(struct deferred_window) deferred;

	unsigned plans_known; /* how many the run had gained when its jumps last gave way */
	bool has_c_library, is_unmapped;
	bool stays_mapped; /* the program has written over a jump, and may have kept it to run elsewhere */
	/* What an earlier tracer has left. */
	VEC(struct patched_range) old_areas;
	address_list old_exits; /* where a thread that is still in one of its stubs comes out */
	struct arena arena;
};

/* It makes one if the space has none. */
struct patched_space *patched_space_of(struct space *space);
void patched_space_inherit(const struct space *parent, struct space *child);
void patched_space_release(struct patched_space *patched);
uint32_t patched_space_free_number(const struct patched_space *patched);
/* Takes over the reference; `stubs` may be NULL. */
void patched_space_put(struct patched_space *patched, uint32_t number, struct stubs *stubs);

/* NULL if the thread is in no stub. An island counts as its window's start, with `mark` NULL. */
struct loaded_file *space_stub_position(const struct space *space, const struct thread_registers *general,
                                        struct stub_position *position);
/* NULL unless the space has such a place. */
struct loaded_file *space_file_of_place(const struct space *space, uint64_t place);
