/* Walking a thread's stack by call frame information. */
#pragma once

#include "record/process/naming.h"
#include "record/session/calls.h"
#include "value/machine.h"

struct stack_source {
	const struct machine *user; /* its registers and stack; NULL for a kernel thread */
	const uint64_t *kernel;     /* as the kernel walked it, innermost first */
	size_t kernel_depth;
	bool kernel_is_cut;
	bool starts_at_return;    /* the innermost kernel address is a return address too */
	bool is_after_write;      /* the innermost frame is named by the instruction before, which wrote */
	uint64_t probed_at;       /* in place of that address, which a kprobe leaves past its breakpoint; or 0 */
	uint64_t unlinked_caller; /* the second kernel frame, where the kernel's own walk lacks it; or 0 */
	frame_list own_frames;    /* the site's */
	const struct reason *if_unreadable; /* for a stack that goes on beyond what can be read */
};

struct stack unwind(struct namer *namer, struct process *process, const struct stack_source *source,
                    struct arena *arena);
/* The first two frames of that, from the site and the return address alone. That is 0 if it is not known. */
struct stack unwind_to_caller(struct namer *namer, struct process *process, uint64_t pc, frame_list own_frames,
                              uint64_t return_address, struct arena *arena);
