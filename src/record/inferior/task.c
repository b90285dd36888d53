#include "record/inferior/task.h"

#include <elf.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/inferior/tracer.h"

struct task *task_find(const struct tracer *tracer, pid_t tid)
{
	struct task *task;
	HASH_FIND_INT(tracer->tasks, &tid, task);
	return task;
}

struct space *tracer_space_of(const struct tracer *tracer, pid_t pid)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->pid == pid)
			return task->space;
	return NULL;
}

struct task *task_add(struct tracer *tracer, pid_t pid, pid_t tid, struct space *space)
{
	struct task *task = xalloc(sizeof(*task));
	*task = (struct task){ .tid = tid, .pid = pid, .comm_file = -1, .appeared_at = monotonic_ns() };
	task_set_space(tracer, task, space);
	HASH_ADD_INT(tracer->tasks, tid, task);
	return task;
}

void task_set_space(struct tracer *tracer, struct task *task, struct space *space)
{
	if (space)
		space->users++;
	if (task->space)
		space_release(tracer, task->space);
	task->space = space;
}

void task_remove(struct tracer *tracer, struct task *task)
{
	if (tracer->hooks->on_task_end)
		tracer->hooks->on_task_end(tracer, task);
	HASH_DEL(tracer->tasks, task);
	task_set_space(tracer, task, NULL);
	close_descriptor(&task->comm_file);
	free(task);
}

long task_request(const struct task *task, int request, uint64_t address, uint64_t data)
{
	return syscall(SYS_ptrace, (long)request, (long)task->tid, address, data);
}

bool task_get_registers(const struct tracer *tracer, const struct task *task, struct thread_registers *general)
{
	struct iovec vector = { general, tracer->live->general_size };
	return task_request(task, PTRACE_GETREGSET, NT_PRSTATUS, (uintptr_t)&vector) == 0 &&
	       vector.iov_len == tracer->live->general_size;
}

bool task_set_registers(const struct tracer *tracer, const struct task *task, const struct thread_registers *general)
{
	struct iovec vector = { (void *)general, tracer->live->general_size };
	return task_request(task, PTRACE_SETREGSET, NT_PRSTATUS, (uintptr_t)&vector) == 0;
}

uint64_t task_signal_mask(const struct task *task)
{
	uint64_t mask = 0;
	task_request(task, PTRACE_GETSIGMASK, sizeof(mask), (uintptr_t)&mask);
	return mask;
}

void task_set_signal_mask(const struct task *task, uint64_t mask)
{
	task_request(task, PTRACE_SETSIGMASK, sizeof(mask), (uintptr_t)&mask);
}

static int way_to_resume(const struct tracer *tracer, const struct task *task)
{
	if (task->is_group_stopped && !tracer->is_holding)
		return PTRACE_LISTEN;
	if (task->enters_handler || task->steps_out || (task->is_postponing && !task->runs_to_breakpoint))
		return PTRACE_SINGLESTEP;
	return task->is_loading || (task->guards_trap_action && task->stops_left) ? PTRACE_SYSCALL : PTRACE_CONT;
}

void task_resume(struct tracer *tracer, struct task *task, int signal)
{
	/* Any stop uses up an earlier interrupt. A thread that is stepping will stop by itself. */
	if (tracer->is_holding && !task->is_postponing && !task->enters_handler)
		task_request(task, PTRACE_INTERRUPT, 0, 0);
	task->is_held = false;
	task->changes_seen = task->space->changes;
	task_request(task, way_to_resume(tracer, task), 0, (uint64_t)signal);
}

uint64_t fault_signals(void)
{
	return signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) | signal_bit(SIGTRAP);
}

bool is_fault(const siginfo_t *info)
{
	return (fault_signals() & signal_bit(info->si_signo)) && info->si_code > 0;
}

/* An interrupt is reported ahead of the signal that the thread raised just before it. */
bool task_has_trap_pending(const struct task *task)
{
	siginfo_t info;
	struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	for (; task_request(task, PTRACE_PEEKSIGINFO, (uintptr_t)&next, (uintptr_t)&info) == 1; next.off++)
		if ((info.si_signo == SIGTRAP || is_fault(&info)) &&
		    !(task_signal_mask(task) & signal_bit(info.si_signo)))
			return true;
	return false;
}
