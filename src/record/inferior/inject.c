#include "record/inferior/inject.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/fatal_signals.h"
#include "record/inferior/memory.h"
#include "record/inferior/restart.h"
#include "record/inferior/running.h"

static uint64_t find_in(const struct tracer *tracer, const struct space *space, const struct mapping *mapping)
{
	const struct live_arch *live = tracer->live;
	uint8_t block[4096];
	for (uint64_t at = mapping->start; at < mapping->end && space_read(space, at, block, sizeof(block));
	     at += sizeof(block))
		for (size_t i = 0; i + live->system_call_size <= sizeof(block); i += live->instruction_alignment)
			if (block[i] == live->system_call[0] &&
			    memcmp(block + i, live->system_call, live->system_call_size) == 0)
				return at + i;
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

/* From one pause to another, at which the thread is as it was. */
static int64_t run_call(struct tracer *tracer, struct task *task, uint64_t instruction, const struct system_call *call)
{
	struct thread_registers saved, general;
	if (!task_get_registers(tracer, task, &saved))
		return -ESRCH;
	uint64_t mask = task_signal_mask(task);
	task_set_signal_mask(task, UINT64_MAX);
	general = saved;
	tracer->live->prepare_call(&general, instruction, call);
	bool has_entered = task_set_registers(tracer, task, &general) && task_run_to_call(tracer, task);
	if (!has_entered || !task_run_to_call(tracer, task) || !task_get_registers(tracer, task, &general))
		return -ESRCH;
	task_set_registers(tracer, task, &saved);
	/* From a pause the kernel goes on to restart whatever call of its own the thread was in. */
	task_run_to_pause(tracer, task);
	if (tracer->live->leaves_call_before_stop) /* it may have taken the thread's register for our call's result */
		task_set_registers(tracer, task, &saved);
	task_set_signal_mask(task, mask);
	return tracer->live->current_call(&general).result;
}

static int64_t make_call(struct tracer *tracer, struct task *task, struct system_call call)
{
	if (task->awaits_vfork || task_has_own_filter(task))
		return -EPERM;
	uint64_t instruction = find_instruction(tracer, task);
	if (!instruction || !task_run_to_pause(tracer, task))
		return -ESRCH;
	task_keep_own_call(tracer, task);
	struct saved_register_set saved = { 0 };
	if (tracer->live->save_volatile_registers)
		saved = tracer->live->save_volatile_registers(task->tid);
	int64_t result = run_call(tracer, task, instruction, &call);
	if (saved.type)
		task_request(task, PTRACE_SETREGSET, saved.type,
		             (uintptr_t) & (struct iovec){ saved.bytes, saved.size });
	free(saved.bytes);
	task_keep_own_call(tracer, task);
	return result;
}

/* Half way through, the thread could not be let go. */
int64_t task_call(struct tracer *tracer, struct task *task, struct system_call call)
{
	sigset_t mask = fatal_signals_block();
	int64_t result = make_call(tracer, task, call);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return result;
}
