#include "record/kernel/zeros.h"

#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "image/kernel/kernel.h"
#include "image/relocations.h"
#include "image/symbols.h"

/* Since 6.13, madvise can make a page unreadable without any change to the mappings. */
void kernel_foresee_guard_pages(struct kernel_engine *engine)
{
	FOR_EACH(file, &engine->engine.session->presence.files)
		if (!engine->zeros.cause && kernel_is_at_least(6, 13) && image_imports(file->image, "madvise"))
			engine->zeros.cause = file->image;
}

static void confirm(struct zero_doubts *zeros, int32_t pid, uint64_t address)
{
	uint64_t page = address / (uint64_t)getpagesize();
	if (zeros->pid == pid && zeros->page == page)
		return;
	uint8_t byte;
	struct iovec here = { &byte, 1 }, there = { (void *)(uintptr_t)address, 1 };
	bool is_readable = process_vm_readv(pid, &here, 1, &there, 1, 0) == 1;
	zeros->count += !is_readable;
	zeros->pid = is_readable ? pid : 0;
	zeros->page = page;
}

const struct reason *kernel_judge_zeros(struct kernel_engine *engine, struct process *process, uint64_t time,
                                        uint64_t address)
{
	struct session *session = engine->engine.session;
	const struct mapping *mapping = process_mapping(&session->processes, process, address);
	if (time + session->clock_offset < process->map_doubted_until) {
		session_note(
			session,
			"the mappings of a process were not known for a while, so its zeros could not be told from "
			"faults, and are marked; raise --buffer-size");
		return UNREACHABLE("it is 0 or a fault, as the mappings of that moment are not known");
	}
	uint64_t untagged = address & arch_of_host()->address_mask;
	if (untagged != address && process_mapping(&session->processes, process, untagged))
		return UNREACHABLE("tracefs's own fetches do not follow a tagged pointer; BPF and --engine ptrace do");
	if (!mapping || !mapping->readable)
		return &reason_fault;
	if (engine->zeros.cause)
		confirm(&engine->zeros, process->pid, address);
	return NULL;
}

void kernel_note_doubtful_zeros(struct kernel_engine *engine)
{
	const struct zero_doubts *zeros = &engine->zeros;
	if (zeros->count)
		session_note(
			engine->engine.session,
			"%" PRIu64
			" zero%s could not be confirmed, as the memory was gone or unreadable just afterwards; %s uses "
			"madvise, and a guard page reads as zeros too. --engine ptrace tells them apart",
			zeros->count, plural(zeros->count), zeros->cause->name);
}
