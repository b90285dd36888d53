#include "record/inferior/running.h"

#include <sys/wait.h>

#include "record/inferior/wait.h"

/* The thread's next result, which stays in the queue. It is interrupted at the deadline. */
static struct wait_result *await_result(struct tracer *tracer, const struct task *task, uint64_t deadline)
{
	for (size_t at = tracer->next_wait;; at++) {
		while (at == tracer->waits.count) {
			if (deadline && monotonic_ns() > deadline)
				task_request(task, PTRACE_INTERRUPT, 0, 0);
			tracer_collect(tracer);
		}
		if (tracer->waits.items[at].tid == task->tid)
			return &tracer->waits.items[at];
	}
}

static bool is_end(int status)
{
	return !WIFSTOPPED(status) || status >> 16 == PTRACE_EVENT_EXIT || status >> 16 == PTRACE_EVENT_EXEC;
}

static int take(struct tracer *tracer, struct task *task, struct wait_result *result)
{
	int status = result->status;
	size_t later = --tracer->waits.count - (size_t)(result - tracer->waits.items);
	memmove(result, result + 1, later * sizeof(*result));
	task->is_group_stopped = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
	return status;
}

static bool run(struct tracer *tracer, struct task *task, bool to_system_call)
{
	for (int status, signal = 0;; signal = status >> 16 ? 0 : WSTOPSIG(status)) {
		if (!to_system_call)
			task_request(task, PTRACE_INTERRUPT, 0, 0);
		if (task_request(task, to_system_call ? PTRACE_SYSCALL : PTRACE_CONT, 0, (uint64_t)signal) != 0)
			return false;
		struct wait_result *result = await_result(tracer, task, 0);
		if (is_end(result->status))
			return false;
		status = take(tracer, task, result);
		if (to_system_call ? WSTOPSIG(status) == (SIGTRAP | 0x80) : status >> 16 == PTRACE_EVENT_STOP)
			return true;
	}
}

bool task_run_to_pause(struct tracer *tracer, struct task *task)
{
	return run(tracer, task, false);
}

bool task_run_to_call(struct tracer *tracer, struct task *task)
{
	return run(tracer, task, true);
}

bool task_run_to_trap(struct tracer *tracer, struct task *task, bool is_one_step, siginfo_t *trap)
{
	uint64_t deadline = is_one_step ? 0 : monotonic_ns() + POLL_INTERVAL_MS * UINT64_C(1000000);
	bool has_paused = false;
	for (int signal = 0;;) {
		if (task_request(task, is_one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, 0, (uint64_t)signal) != 0)
			return false;
		struct wait_result *result = await_result(tracer, task, deadline);
		if (is_end(result->status) || task_request(task, PTRACE_GETSIGINFO, 0, (uintptr_t)trap) != 0)
			return false;
		bool is_pause = result->status >> 16;
		bool is_trap = !is_pause && trap->si_signo == SIGTRAP && is_fault(trap);
		bool is_late = is_pause && deadline && monotonic_ns() > deadline && !task_has_trap_pending(task);
		signal = is_pause || is_trap ? 0 : trap->si_signo;
		has_paused |= is_pause;
		bool is_last = is_trap || is_late || (signal && signal != SIGSTOP);
		if (is_last && has_paused) /* whoever asked for the pause, or stopped the process, still gets one */
			task_request(task, PTRACE_INTERRUPT, 0, 0);
		if (is_last && signal)
			return false;
		take(tracer, task, result);
		if (is_last)
			return is_trap;
	}
}

bool task_has_queued_stop(const struct tracer *tracer, const struct task *task)
{
	for (size_t at = tracer->next_wait; at < tracer->waits.count; at++)
		if (tracer->waits.items[at].tid == task->tid)
			return true;
	return false;
}
