#include "record/inferior/inject.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/fatal_signals.h"
#include "record/inferior/memory.h"
#include "record/inferior/wait.h"

/* Other threads' results stay queued, and so does this one's end. */
static bool await_stop(struct tracer *tracer, const struct task *task, int *status)
{
	for (size_t at = tracer->next_wait;; at++) {
		while (at == tracer->waits.count)
			tracer_collect(tracer);
		struct wait_result *result = &tracer->waits.items[at];
		int event = result->status >> 16;
		if (result->tid != task->tid)
			continue;
		if (!WIFSTOPPED(result->status) || event == PTRACE_EVENT_EXIT || event == PTRACE_EVENT_EXEC)
			return false;
		*status = result->status;
		memmove(result, result + 1, (--tracer->waits.count - at) * sizeof(*result));
		return true;
	}
}

/* To the next stop at a system call; or else to a pause, which comes before the thread runs any instruction. */
static bool run(struct tracer *tracer, struct task *task, bool to_system_call)
{
	for (int status, signal = 0;; signal = status >> 16 ? 0 : WSTOPSIG(status)) {
		if (!to_system_call)
			task_request(task, PTRACE_INTERRUPT, 0, 0);
		if (task_request(task, to_system_call ? PTRACE_SYSCALL : PTRACE_CONT, 0, (uint64_t)signal) != 0 ||
		    !await_stop(tracer, task, &status))
			return false;
		bool has_paused = status >> 16 == PTRACE_EVENT_STOP;
		task->is_group_stopped = has_paused && WSTOPSIG(status) != SIGTRAP;
		if (to_system_call ? WSTOPSIG(status) == (SIGTRAP | 0x80) : has_paused)
			return true;
	}
}

static uint64_t find_in(const struct tracer *tracer, const struct space *space, const struct mapping *mapping)
{
	uint8_t page[PAGE_BYTES];
	for (uint64_t at = mapping->start; at < mapping->end && space_read(space, at, page, sizeof(page));
	     at += sizeof(page)) {
		const uint8_t *found =
			memmem(page, sizeof(page), tracer->live->system_call, tracer->live->system_call_size);
		if (found)
			return at + (uint64_t)(found - page);
	}
	return 0;
}

/* The vdso is the first choice, as it is never patched. */
void space_find_system_call(const struct tracer *tracer, struct space *space, const maps_lines *lines)
{
	FOR_EACH(line, lines)
		if (!space->system_call && same_text(line->path, "[vdso]"))
			space->system_call = find_in(tracer, space, &line->mapping);
}

/* A program can move or unmap its vdso, as Valgrind does. */
static void forget_if_gone(const struct tracer *tracer, struct space *space)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = tracer->live->system_call_size;
	if (space->system_call && space->memory >= 0 &&
	    (!space_read(space, space->system_call, bytes, size) ||
	     memcmp(bytes, tracer->live->system_call, size) != 0))
		space->system_call = 0;
}

static uint64_t find_instruction(const struct tracer *tracer, const struct task *task)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct space *space = task->space;
	maps_lines lines = { 0 };
	forget_if_gone(tracer, space);
	if (!space->system_call)
		error_free(maps_read(&arena, task->pid, &lines));
	space_find_system_call(tracer, space, &lines);
	uint64_t found = space->system_call;
	FOR_EACH(line, &lines)
		if (!found && line->mapping.executable && line->inode)
			found = find_in(tracer, space, &line->mapping);
	return found;
}

/* A filter that we share, such as a container's, has let us make these calls. One of its own might kill it. */
bool task_has_own_filter(const struct task *task)
{
	uint64_t mode = proc_status_field(task->tid, "Seccomp", 10);
	if (!mode)
		return false;
	return mode != proc_status_field(getpid(), "Seccomp", 10) ||
	       proc_status_field(task->tid, "Seccomp_filters", 10) > proc_status_field(getpid(), "Seccomp_filters", 10);
}

static int64_t make_call(struct tracer *tracer, struct task *task, struct system_call call)
{
	struct thread_registers saved, general;
	if (task->awaits_vfork || task_has_own_filter(task))
		return -EPERM;
	uint64_t instruction = find_instruction(tracer, task);
	if (!instruction || !run(tracer, task, false) || !task_get_registers(tracer, task, &saved))
		return -ESRCH;
	uint64_t mask = task_signal_mask(task);
	task_set_signal_mask(task, UINT64_MAX);
	general = saved;
	tracer->live->prepare_call(&general, instruction, &call);
	bool has_entered = task_set_registers(tracer, task, &general) && run(tracer, task, true);
	if (!has_entered || !run(tracer, task, true) || !task_get_registers(tracer, task, &general))
		return -ESRCH;
	task_set_registers(tracer, task, &saved);
	/* From a pause the kernel goes on to restart whatever call of its own the thread was in. */
	run(tracer, task, false);
	task_set_signal_mask(task, mask);
	return tracer->live->current_call(&general).result;
}

/* Half way through, the thread could not be let go. */
int64_t task_call(struct tracer *tracer, struct task *task, struct system_call call)
{
	sigset_t mask = fatal_signals_block();
	int64_t result = make_call(tracer, task, call);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return result;
}
