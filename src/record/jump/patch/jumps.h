/* Writing one loaded file's jumps into an address space, and taking them out. */
#pragma once

#include "record/jump/patch/patched_space.h"

/* Every thread of the space is stopped, and the space has its area. Returns why there are no jumps, or NULL. */
const char *jumps_set(struct tracer *tracer, struct task *task, const maps_lines *lines, struct loaded_file *loaded,
                      struct jump_file *file, const struct stub_options *options);
/* Gives the window breakpoints in place of its jump. `task` is stopped; the others are stopped here. */
void jump_turn_into_breakpoints(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                                const struct window *window);
/* The same for the windows in which a later plan has sites. Returns how many. */
size_t jumps_remove_for_late_sites(struct tracer *tracer, struct task *task);
/* After any change to which jumps are set. Where a seccomp filter could come unseen, stubs act as if there were one. */
void jumps_update_state(const struct space *space, struct loaded_file *loaded);
/* Tries again the windows that were occupied. Every thread of the space is held, and has no signal of ours pending. */
void jumps_set_deferred(struct tracer *tracer, struct space *space, const maps_lines *lines);
/* Those of the space that are stopped at that address. */
void threads_move(const struct tracer *tracer, const struct space *space, uint64_t from, uint64_t to);
/* False if its bytes are not there. */
bool patch_undo(const struct space *space, const struct patch *patch);

/* For struct jump_hooks and struct presence. */
bool jumps_are_in_place(const struct space *space, const struct loaded_file *loaded);
void jumps_find_lost(const struct space *space, struct loaded_file *loaded);
void jumps_remove(const struct space *space, const struct loaded_file *loaded);
void jumps_list(void *tracer, int32_t pid, struct arena *arena, placed_jumps *jumps);
