#include "record/ptrace/rescue.h"

#include <unistd.h>

#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/inferior/fatal_signals.h"
#include "record/inferior/memory.h"
#include "record/inferior/patched_pids.h"
#include "record/inferior/restart.h"
#include "record/ptrace/breakpoints.h"
#include "record/ptrace/lookup.h"
#include "record/ptrace/watches.h"

enum { PATIENCE_S = 5, STOP_POLL_US = 100, STOP_POLLS = 2000, STACK_SIZE = 256 << 10 };

static struct tracer *guarded;

/* Takes the breakpoints of `owner` out of `space`, which is that or a copy of it. */
static bool lift_all(struct tracer *tracer, const struct space *owner, struct space *space, pid_t tid)
{
	if (owner->loaded_files.count && !space_open(tracer, space, tid))
		return false;
	FOR_EACH(loaded, &owner->loaded_files)
		if (loaded->detours && loaded_file_is_there(tracer, space, loaded))
			breakpoints_lift(tracer, space, loaded);
	return !owner->may_be_patched;
}

static bool await_stop(const struct task *task, siginfo_t *info)
{
	for (int i = 0; i < STOP_POLLS && proc_exists(task->tid); i++, usleep(STOP_POLL_US))
		if (task_request(task, PTRACE_GETSIGINFO, 0, (uintptr_t)info) == 0)
			return true;
	return false;
}

/* A child that was being forked has copies of the breakpoints. */
static void lift_in_child(struct tracer *tracer, const struct task *parent)
{
	unsigned long tid = 0;
	struct space child = { .memory = -1 };
	if (task_request(parent, PTRACE_GETEVENTMSG, 0, (uintptr_t)&tid) == 0)
		lift_all(tracer, parent->space, &child, (pid_t)tid);
	if (tracer->over_budget == &child)
		tracer->over_budget = NULL;
	close_descriptor(&child.memory);
}

/* The signal that the thread is to go on with. */
static int settle_trap(struct tracer *tracer, const struct task *task, const siginfo_t *info)
{
	struct thread_registers general;
	struct loaded_file *loaded;
	struct detour detour;
	if (info->si_code == (SIGTRAP | 0x80) || task->is_postponing || task->enters_handler ||
	    trap_is_of_watch(tracer, info))
		return 0;
	if (info->si_code != tracer->live->trap_code || !task_get_registers(tracer, task, &general))
		return SIGTRAP;
	uint64_t *pc = pc_of(tracer, &general);
	const struct detour_point *point = space_detour_at(tracer, task->space, *pc, &detour);
	if (space_breakpoint_at(task->space, *pc - tracer->live->trap_advance, &loaded))
		*pc -= tracer->live->trap_advance;
	else if (point)
		detour_abandon(tracer, point, &general);
	else
		return SIGTRAP;
	task_set_registers(tracer, task, &general);
	return 0;
}

static void release_thread(struct tracer *tracer, struct task *task)
{
	siginfo_t info;
	int event;
	do {
		if (!await_stop(task, &info))
			return;
		event = info.si_code > 0 ? info.si_code >> 8 : 0;
	} while (event == PTRACE_EVENT_STOP && task_has_trap_pending(task) &&
	         task_request(task, PTRACE_CONT, 0, 0) == 0);
	int signal = event ? 0 : info.si_signo == SIGTRAP ? settle_trap(tracer, task, &info) : info.si_signo;
	if (signal && is_fault(&info) && jumps_of(tracer) && jumps_of(tracer)->skip_hit(tracer, task))
		signal = 0;
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_CLONE)
		lift_in_child(tracer, task);
	if (event == PTRACE_EVENT_STOP)
		task_restart_wait_in_haste(tracer, task);
	if (task->is_postponing) {
		task_set_signal_mask(task, task->mask_before);
		task_request(task, PTRACE_SETSIGINFO, 0, (uintptr_t)&task->postponed);
		signal = task->postponed.si_signo;
	}
	watches_clear(tracer, task);
	task_request(task, PTRACE_DETACH, 0, (uint64_t)signal);
}

static void rescue(struct tracer *tracer)
{
	if (jumps_of(tracer))
		jumps_of(tracer)->silence();
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		if (task->space && task->space->pid && lift_all(tracer, task->space, task->space, task->tid))
			space_withdraw(task->space);
		task_request(task, PTRACE_INTERRUPT, 0, 0);
	}
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->space)
			release_thread(tracer, task);
}

/* If this crashes or hangs too, the supervisor does what it can. */
static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (signals_absorb_cut_file(info))
		return;
	sigset_t deadline;
	sigemptyset(&deadline);
	sigaddset(&deadline, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	alarm(PATIENCE_S);
	sigprocmask(SIG_UNBLOCK, &deadline, NULL);
	if (guarded)
		rescue(guarded);
	patched_pids_set_rescued();
	signal(number, SIG_DFL);
	raise(number);
}

void rescue_install(struct tracer *tracer)
{
	static char stack[STACK_SIZE];
	guarded = tracer;
	struct sigaction action = { .sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t present;
	sigfillset(&action.sa_mask);
	if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	fatal_signals_catch(&action);
}
