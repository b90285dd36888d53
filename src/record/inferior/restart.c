#include "record/inferior/restart.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/proc.h"
#include "record/inferior/fatal_signals.h"
#include "record/inferior/memory.h"
#include "record/inferior/running.h"

enum { KERNEL_ERESTARTNOHAND = 514 };
/* Calls that are newer than some headers. They have the same number everywhere. */
enum { SYS_EPOLL_PWAIT2 = 441, SYS_FUTEX_WAITV = 449 };

static bool is_among(long number, const long *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (numbers[i] == number)
			return true;
	return false;
}

/* When one of these fails with EINTR, it has done nothing. */
static bool is_wait(long number)
{
	static const long waits[] = {
#ifdef SYS_epoll_wait
		SYS_epoll_wait,
#endif
		SYS_epoll_pwait,    SYS_EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,  SYS_semtimedop, SYS_io_getevents,
		SYS_io_uring_enter, SYS_accept,       SYS_accept4,         SYS_read,   SYS_readv,      SYS_recvfrom,
		SYS_recvmsg,        SYS_recvmmsg,     SYS_write,           SYS_writev, SYS_sendto,     SYS_sendmsg,
		SYS_sendmmsg,       SYS_connect,      SYS_sendfile,        SYS_splice, SYS_preadv2,    SYS_pwritev2
	};
	return is_among(number, waits, COUNT_OF(waits));
}

/* The kernel restarts these further ones. None makes a task, or changes what the tracer keeps track of. */
static bool may_sleep(long number)
{
	static const long sleeps[] = { SYS_restart_syscall, SYS_nanosleep,    SYS_clock_nanosleep, SYS_futex,
		                       SYS_FUTEX_WAITV,     SYS_ppoll,        SYS_pselect6,        SYS_rt_sigsuspend,
		                       SYS_wait4,           SYS_waitid,       SYS_flock,           SYS_fcntl,
		                       SYS_ioctl,           SYS_openat,       SYS_msgrcv,          SYS_msgsnd,
		                       SYS_mq_timedreceive, SYS_mq_timedsend, SYS_io_pgetevents,   SYS_tee,
		                       SYS_vmsplice };
	return is_wait(number) || is_among(number, sleeps, COUNT_OF(sleeps));
}

static bool is_failed_wait(const struct system_call *call)
{
	return call->result == -EINTR && is_wait(call->number);
}

/* While the kernel has yet to act on the result. */
static void ask_for_restart(const struct tracer *tracer, const struct task *task, struct thread_registers *general)
{
	struct system_call call = tracer->live->current_call(general);
	if (!is_failed_wait(&call))
		return;
	tracer->live->set_call_result(general, -KERNEL_ERESTARTNOHAND);
	task_set_registers(tracer, task, general);
}

static bool has_call_at(const struct tracer *tracer, const struct task *task, uint64_t address)
{
	uint8_t bytes[sizeof(long)];
	size_t size = tracer->live->system_call_size;
	return task_read_code(task, address, bytes, size) && memcmp(bytes, tracer->live->system_call, size) == 0;
}

static bool is_after_failed_wait(const struct tracer *tracer, const struct task *task, struct thread_registers *general)
{
	struct system_call call = tracer->live->current_call(general);
	return is_failed_wait(&call) &&
	       has_call_at(tracer, task, *pc_of(tracer, general) - tracer->live->system_call_size);
}

/*
 * The kernel gives the arguments only at certain stops, which it knows by their siginfo; so this one passes for a
 * seccomp stop for a moment. /proc would not do: it is closed if the process is not dumpable.
 */
static bool read_first_argument(const struct task *task, uint64_t *argument)
{
	siginfo_t real, pretended = { .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	struct __ptrace_syscall_info info = { 0 };
	if (task_request(task, PTRACE_GETSIGINFO, 0, (uintptr_t)&real) != 0)
		return false;
	task_request(task, PTRACE_SETSIGINFO, 0, (uintptr_t)&pretended);
	task_request(task, PTRACE_GET_SYSCALL_INFO, sizeof(info), (uintptr_t)&info);
	task_request(task, PTRACE_SETSIGINFO, 0, (uintptr_t)&real);
	*argument = info.seccomp.args[0];
	return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

static bool was_seen_in(const struct task *task, const struct system_call *call)
{
	return task->seen_call.number == call->number &&
	       memcmp(task->seen_call.arguments, call->arguments, sizeof(call->arguments)) == 0;
}

/* Puts a thread whose wait has failed back on the call. */
static bool rewind_wait(const struct tracer *tracer, struct task *task, struct thread_registers *general)
{
	struct system_call call = tracer->live->current_call(general);
	if (!is_after_failed_wait(tracer, task, general) || !read_first_argument(task, &call.arguments[0]) ||
	    (task->is_in_doubt && !was_seen_in(task, &call)))
		return false;
	task->is_in_doubt = false;
	tracer->live->prepare_call(general, *pc_of(tracer, general) - tracer->live->system_call_size, &call);
	return task_set_registers(tracer, task, general);
}

/* No handler may run before the call has begun, or the call would not be ended by it. */
static void reenter(struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	sigset_t own_mask = fatal_signals_block();
	uint64_t mask = task_signal_mask(task);
	task_set_signal_mask(task, UINT64_MAX);
	bool has_entered = task_run_to_call(tracer, task);
	task_set_signal_mask(task, mask);
	if (has_entered && task_request(task, PTRACE_INTERRUPT, 0, 0) == 0 && task_run_to_call(tracer, task) &&
	    task_get_registers(tracer, task, &general)) {
		ask_for_restart(tracer, task, &general);
		task_run_to_pause(tracer, task);
	}
	sigprocmask(SIG_SETMASK, &own_mask, NULL);
}

static void doubt(struct task *task)
{
	task->is_in_doubt = true;
	task->seen_call.number = -1;
}

void task_doubt_past_waits(const struct tracer *tracer, struct task *task)
{
	const uint64_t libc_signals = signal_bit(32) | signal_bit(33); /* which every threaded program catches */
	if (tracer->live->leaves_call_before_stop && proc_status_field(task->tid, "SigCgt", 16) & ~libc_signals)
		doubt(task);
}

bool task_interrupt(struct task *task)
{
	struct system_call seen;
	if (task->is_in_doubt && proc_sleeping_call(task->tid, &seen.number, seen.arguments))
		task->seen_call = seen;
	return task_request(task, PTRACE_INTERRUPT, 0, 0) == 0;
}

/* Returns whether the thread has yet to re-enter the wait. */
static bool begin_restart(const struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	if (!task_get_registers(tracer, task, &general))
		return false;
	if (tracer->live->leaves_call_before_stop)
		return rewind_wait(tracer, task, &general);
	ask_for_restart(tracer, task, &general);
	return false;
}

/* A process that has been stopped must not take any input meanwhile. */
void task_restart_wait(struct tracer *tracer, struct task *task)
{
	if (begin_restart(tracer, task) && !task->is_group_stopped)
		reenter(tracer, task);
}

void task_restart_wait_in_haste(const struct tracer *tracer, struct task *task)
{
	begin_restart(tracer, task);
}

static bool is_ignored(const struct task *task, int signal)
{
	return signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH ||
	       proc_status_field(task->tid, "SigIgn", 16) & signal_bit(signal);
}

bool task_restart_wait_at_signal(struct tracer *tracer, struct task *task, struct thread_registers *general, int signal)
{
	if (!tracer->live->leaves_call_before_stop) {
		ask_for_restart(tracer, task, general);
		return false;
	}
	if (!is_wait(tracer->live->current_call(general).number) ||
	    !(has_call_at(tracer, task, *pc_of(tracer, general)) || is_after_failed_wait(tracer, task, general)))
		return false;
	if (proc_status_field(task->tid, "SigCgt", 16) & signal_bit(signal)) {
		doubt(task);
		return false;
	}
	if (!rewind_wait(tracer, task, general) || !is_ignored(task, signal))
		return false;
	reenter(tracer, task);
	return true;
}

/* One that is not held has stopped at a breakpoint or the like, and must not get ahead of its hit. */
void task_keep_own_call(struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	if (!tracer->live->leaves_call_before_stop || !task_get_registers(tracer, task, &general))
		return;
	if (is_after_failed_wait(tracer, task, &general))
		doubt(task);
	else if (task->is_held && !task->is_group_stopped && may_sleep(tracer->live->current_call(&general).number) &&
	         has_call_at(tracer, task, *pc_of(tracer, &general)))
		reenter(tracer, task);
}
