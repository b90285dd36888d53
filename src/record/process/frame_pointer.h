/*
 * Stepping out of code that has no call frame information, as generated code has none. If it keeps a frame pointer,
 * that points at the caller's, with the return address after it:
 *
 *	sp -> locals ...
 *	fp -> the caller's fp
 *	      the return address
 *
 * If it keeps none, or is still in its prologue, the register holds that of a caller further out, and following it
 * would drop frames unseen. But then the code's own return address is among the words from sp up to fp. So a step is
 * *sure* if none of those points into code. One that does may also be left over from an earlier call, which cannot be
 * told. Then the stack goes on after an [unsure] frame, provided that a sure step has shown that the process's
 * generated code keeps frame pointers at all.
 */
#pragma once

#include "record/process/naming.h"
#include "value/machine.h"

struct linked_frame {
	uint64_t pc, sp, fp;
	uint64_t link; /* the link register, which may have the return address instead; or 0 */
};

enum frame_step { STEP_TAKEN, STEP_NO_FRAME_POINTER, STEP_UNREADABLE };

/* Makes `frame` its caller, reading the stack from `thread`. It may add an [unsure] frame. */
enum frame_step frame_pointer_step(struct processes *processes, struct process *process, const struct machine *thread,
                                   struct linked_frame *frame, struct arena *arena, frame_list *frames);
