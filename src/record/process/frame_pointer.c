#include "record/process/frame_pointer.h"

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 16 << 10 };

/* Or 0. */
static uint64_t first_code_address(const struct process *process, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address = words[i] & arch_of_host()->code_address_mask;
		const struct mapping *mapping = address_map_find(&process->map, address);
		if (mapping && mapping->executable)
			return address;
	}
	return 0;
}

enum frame_step frame_pointer_step(struct processes *processes, struct process *process, const struct machine *thread,
                                   struct linked_frame *frame, struct arena *arena, frame_list *frames)
{
	uint64_t size = frame->fp - frame->sp, words[LARGEST_FRAME / WORD + 2];
	if (frame->fp < frame->sp || size > LARGEST_FRAME || size % WORD)
		return STEP_NO_FRAME_POINTER;
	size_t wanted = size + 2 * sizeof(*words);
	if (thread->read_memory(thread, frame->sp, words, wanted) < wanted)
		return STEP_UNREADABLE;
	struct linked_frame caller = { .fp = words[size / WORD],
		                       .pc = words[size / WORD + 1] & arch_of_host()->code_address_mask,
		                       .sp = frame->sp + wanted };
	const struct mapping *code = process_mapping(processes, process, caller.pc - 1);
	uint64_t doubt = first_code_address(process, words, size / WORD);
	if (!doubt && frame->link != caller.pc)
		doubt = first_code_address(process, &frame->link, 1);
	if (!code || !code->executable || (doubt && !process->keeps_frame_pointers))
		return STEP_NO_FRAME_POINTER;
	if (doubt)
		PUSH(arena, frames, { .address = doubt, .dso = "[unsure]" });
	process->keeps_frame_pointers = true;
	*frame = caller;
	return STEP_TAKEN;
}
