#include "record/inferior/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/inject.h"
#include "record/inferior/mappings.h"

/* There may be more processes than descriptors, so those past the budget share one. A rescue calls this too. */
bool space_open(struct tracer *tracer, struct space *space, pid_t tid)
{
	if (space->memory >= 0)
		return true;
	space->memory = proc_open_memory(tid, O_RDWR);
	if (space->memory >= tracer->descriptor_budget) {
		if (tracer->over_budget)
			close_descriptor(&tracer->over_budget->memory);
		tracer->over_budget = space;
	}
	return space->memory >= 0;
}

static int64_t call_prctl(struct tracer *tracer, struct task *task, uint64_t option, uint64_t argument)
{
	return task_call(tracer, task, (struct system_call){ .number = SYS_prctl, .arguments = { option, argument } });
}

/*
 * The child of a process that is not dumpable has our patches, and only root may open its memory. So it is made
 * dumpable for the moment that this takes, in which it runs none of its own code.
 */
bool space_open_held(struct tracer *tracer, struct task *task, bool refreshes)
{
	bool is_lent = !space_open(tracer, task->space, task->tid) && errno == EACCES &&
	               call_prctl(tracer, task, PR_GET_DUMPABLE, 0) == 0 &&
	               call_prctl(tracer, task, PR_SET_DUMPABLE, 1) == 0;
	bool is_open = space_open(tracer, task->space, task->tid);
	if (refreshes)
		space_refresh(tracer, task);
	if (is_lent)
		call_prctl(tracer, task, PR_SET_DUMPABLE, 0);
	return is_open;
}

void space_open_for_hits(struct tracer *tracer, struct task *task, bool refreshes)
{
	/* Other threads would run on while it is dumpable. */
	bool is_alone = task->space->users == 1;
	if (is_alone ? space_open_held(tracer, task, refreshes) : space_open(tracer, task->space, task->tid))
		return;
	if (!tracer->has_noted_closed_memory && proc_is_alive(task->pid) && !proc_stat(task->tid).is_exiting) {
		tracer->has_noted_closed_memory = true;
		session_note(tracer->engine.session,
		             "the memory of process %d cannot be opened, as it is not dumpable, so its values in "
		             "memory are unreachable; record as root",
		             task->pid);
	}
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool task_read_code(const struct task *task, uint64_t address, void *bytes, size_t size)
{
	if (task->space && task->space->memory >= 0)
		return space_read(task->space, address, bytes, size);
	uint64_t word, into = address % sizeof(word); /* an aligned word cannot reach into another page */
	if (into + size > sizeof(word) || task_request(task, PTRACE_PEEKTEXT, address - into, (uintptr_t)&word) != 0)
		return false;
	memcpy(bytes, (uint8_t *)&word + into, size);
	return true;
}
