#include "record/ptrace/delivery.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/inject.h"
#include "record/inferior/memory.h"
#include "record/inferior/restart.h"
#include "record/ptrace/lookup.h"

static bool catches_trap(const struct task *task)
{
	return proc_status_field(task->tid, "SigCgt", 16) & signal_bit(SIGTRAP);
}

/*
 * A breakpoint that is hit while SIGTRAP is blocked, as it is in its own handler, makes the kernel unblock it and
 * forget the handler. So while that can happen the action is kept here, and the thread's system calls are watched.
 */
static int64_t exchange_trap_action(struct tracer *tracer, struct task *task, bool sets)
{
	struct thread_registers general;
	uint64_t *action = task->trap_action;
	if (!task_get_registers(tracer, task, &general))
		return -1;
	size_t size = sizeof(task->trap_action);
	uint64_t spare = *tracer->live->general(&general, tracer->arch->sp) - tracer->arch->red_zone - size;
	uint8_t borrowed[sizeof(task->trap_action)]; /* Go keeps words below the stack pointer even with no red zone */
	if (!space_read(task->space, spare, borrowed, size) || (sets && !space_write(task->space, spare, action, size)))
		return -1;
	struct system_call call = { .number = SYS_rt_sigaction,
		                    .arguments = { SIGTRAP, sets ? spare : 0, sets ? 0 : spare, sizeof(uint64_t) } };
	bool has_worked = task_call(tracer, task, call) == 0 && space_read(task->space, spare, action, size);
	space_write(task->space, spare, borrowed, size);
	return has_worked ? 0 : -1;
}

/* A worker may block every signal for good. If it is only held, it must not pay for that at each system call. */
void trap_action_watch(struct tracer *tracer, struct task *task)
{
	enum { STOPS_IF_ONLY_HELD = 128 };
	if (!task->guards_trap_action || !task->stops_left)
		task->stops_left = STOPS_IF_ONLY_HELD;
	task->guards_trap_action = (task_signal_mask(task) & signal_bit(SIGTRAP)) && catches_trap(task) &&
	                           exchange_trap_action(tracer, task, false) == 0;
}

void trap_action_restore(struct tracer *tracer, struct task *task)
{
	bool was_dropped = !catches_trap(task);
	if (was_dropped)
		exchange_trap_action(tracer, task, true);
	if (was_dropped || task->stops_left) /* else the thread may have unblocked it, unseen */
		task_set_signal_mask(task, task_signal_mask(task) | signal_bit(SIGTRAP));
}

/* If SIGTRAP has a handler, the thread stops again on entering this signal's, which may have it blocked. */
static void pass_on(struct tracer *tracer, struct task *task, const siginfo_t *info)
{
	uint64_t both = signal_bit(SIGTRAP) | signal_bit(info->si_signo);
	bool can_hit = !tracer->only_holds || !task->space || task->space->loaded_files.count;
	if (jumps_of(tracer) && task->space && !task->guards_trap_action)
		can_hit = jumps_of(tracer)->may_trap(task);
	task->enters_handler = can_hit && (proc_status_field(task->tid, "SigCgt", 16) & both) == both;
	task_request(task, PTRACE_SETSIGINFO, 0, (uintptr_t)info);
	task_resume(tracer, task, info->si_signo);
}

void signal_postpone(struct task *task, const siginfo_t *info)
{
	if (task->is_postponing) {
		task->signal_to_repeat = info->si_signo;
		return;
	}
	task->is_postponing = true;
	task->runs_to_breakpoint = false;
	task->postponed = *info;
	task->mask_before = task_signal_mask(task);
	/* If a step's SIGTRAP were blocked, the kernel would drop its handler. */
	task_set_signal_mask(task, (task->mask_before | ~fault_signals()) & ~signal_bit(SIGTRAP));
}

/* The hit is recorded, so going back to the breakpoint would count it twice: the instruction has to run first. */
static void postpone(struct tracer *tracer, struct task *task, const siginfo_t *info, const struct detour *detour,
                     struct thread_registers *general)
{
	signal_postpone(task, info);
	if ((task->runs_to_breakpoint = detour->trapping_copy)) {
		*pc_of(tracer, general) += detour->trapping_copy;
		task_set_registers(tracer, task, general);
	}
	task_resume(tracer, task, 0);
}

/* If the instruction has faulted, it does so again after the postponed signal's handler. */
static void end_postponement(struct tracer *tracer, struct task *task)
{
	task->is_postponing = false;
	task_set_signal_mask(task, task->mask_before);
	if (task->signal_to_repeat)
		syscall(SYS_tgkill, task->pid, task->tid, task->signal_to_repeat);
	task->signal_to_repeat = 0;
	pass_on(tracer, task, &task->postponed);
}

static void deliver_from(struct tracer *tracer, struct task *task, siginfo_t *info, struct thread_registers *general)
{
	struct detour detour;
	uint64_t pc = *pc_of(tracer, general);
	const struct detour_point *point = space_detour_at(tracer, task->space, pc, &detour);
	bool is_midway = point && !point->is_done;
	if (task->is_postponing && (!is_fault(info) || (is_midway && info->si_signo == SIGTRAP))) {
		task->signal_to_repeat = is_fault(info) ? task->signal_to_repeat : info->si_signo;
		task_resume(tracer, task, 0);
		return;
	}
	if (is_midway && !is_fault(info)) {
		postpone(tracer, task, info, &detour, general);
		return;
	}
	if (point) {
		detour_abandon(tracer, point, general);
		if (is_fault(info) && (uintptr_t)info->si_addr == pc)
			info->si_addr = (void *)(uintptr_t)point->pc;
		task_set_registers(tracer, task, general);
	}
	if (task->is_postponing)
		end_postponement(tracer, task);
	else if (!point && task_restart_wait_at_signal(tracer, task, general, info->si_signo))
		task_resume(tracer, task, 0);
	else
		pass_on(tracer, task, info);
}

void deliver_signal(struct tracer *tracer, struct task *task, siginfo_t *info)
{
	struct thread_registers general;
	if (task->enters_handler && info->si_signo == SIGTRAP) {
		task->enters_handler = false;
		trap_action_watch(tracer, task);
		task_resume(tracer, task, 0);
	} else if (info->si_signo == SIGSTOP || !task_get_registers(tracer, task, &general)) {
		task_resume(tracer, task, info->si_signo);
	} else if (!jumps_of(tracer) || !jumps_of(tracer)->take_signal(tracer, task, info, &general)) {
		deliver_from(tracer, task, info, &general);
	}
}
