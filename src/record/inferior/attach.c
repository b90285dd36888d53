#include "record/inferior/attach.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/engine/targets.h"
#include "record/inferior/hold.h"
#include "record/inferior/mappings.h"
#include "record/inferior/memory.h"
#include "record/inferior/restart.h"

enum {
	OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
	          PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT,
};

static struct error *explain_refusal(int code, pid_t tid, bool is_child)
{
	struct error *error = is_child ? error_errno(code, "cannot trace the command with ptrace")
	                               : error_errno(code, "cannot attach to %d with ptrace", tid);
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	uint64_t other = proc_status_field(tid, "TracerPid", 10);
	if (code == ESRCH)
		return error;
	if (other)
		return error_hint(error, "process %" PRIu64 " traces it already; end that, or use --engine kernel",
		                  other);
	if (scope >= 3)
		return error_hint(error, "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is 3); "
		                         "use --engine kernel, as root");
	if (geteuid() != 0 && scope >= (is_child ? 2 : 1))
		return error_hint(error,
		                  "Yama forbids it (kernel.yama.ptrace_scope is %ld): %srun as root, or lower that",
		                  scope, scope == 1 ? "let probectl start the program, " : "");
	if (!is_child && geteuid() != 0 && proc_status_field(tid, "Uid", 10) != geteuid())
		return error_hint(error, "attach as root, or as the process's own user");
	if (proc_status_field(getpid(), "Seccomp", 10))
		return error_hint(error, "a seccomp filter may forbid ptrace here; "
		                         "start a container with --cap-add SYS_PTRACE");
	return error_hint(error, "it takes CAP_SYS_PTRACE, or a security module forbids it");
}

struct error *tracer_seize_command(struct tracer *tracer, pid_t pid)
{
	if (ptrace(PTRACE_SEIZE, pid, 0L, (long)OPTIONS) != 0)
		return explain_refusal(errno, pid, true);
	task_add(tracer, pid, pid, space_new());
	return NULL;
}

/* It has ended, or a thread that was seized before has just made it. */
static bool needs_no_seizing(pid_t tid)
{
	return (pid_t)proc_status_field(tid, "TracerPid", 10) == getpid() || !proc_status_field(tid, "VmSize", 10);
}

static struct error *seize_threads(struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = proc_threads(&arena, pid);
	/* The newest first, as they have the most time left. */
	for (size_t i = tids.count; i-- > 0;) {
		pid_t tid = (pid_t)tids.items[i];
		if (task_find(tracer, tid))
			continue;
		int code = ptrace(PTRACE_SEIZE, tid, 0L, (long)OPTIONS) == 0 ? 0 : errno;
		if (code && !needs_no_seizing(tid))
			return explain_refusal(code, tid, false);
		struct space *space = tracer_space_of(tracer, pid);
		if (!code)
			task_doubt_past_waits(tracer, task_add(tracer, pid, tid, space ? space : space_new()));
	}
	return NULL;
}

struct error *tracer_seize_process(struct tracer *tracer, pid_t pid)
{
	do
		TRY(seize_threads(tracer, pid));
	while (!tracer_space_of(tracer, pid) && proc_is_alive(pid) && proc_status_field(pid, "Threads", 10) > 1 &&
	       !signals_received().count);
	bool is_required = number_list_has(&tracer->engine.options->pids_by_id, (uint64_t)pid);
	return tracer_space_of(tracer, pid) || !is_required ? NULL : explain_refusal(ESRCH, pid, false);
}

/*
 * A listing of threads skips some while others end, so only their number can show that none is missing. Those that
 * are exiting count too, if they are there both before and after it is read.
 */
static bool has_every_thread(const struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = proc_threads(&arena, pid), exiting = { 0 };
	FOR_EACH(tid, &tids)
		if (!task_find(tracer, (pid_t)*tid) && proc_stat((pid_t)*tid).is_exiting)
			PUSH(&arena, &exiting, *tid);
	uint64_t threads = proc_status_field(pid, "Threads", 10), known = 0;
	FOR_EACH(tid, &exiting)
		known += proc_exists((pid_t)*tid);
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		known += task->pid == pid && proc_exists(task->tid);
	return known >= threads;
}

/* A thread that was being made while its creator was seized is not traced, and a breakpoint would kill it. */
static struct error *hold_every_thread(struct tracer *tracer)
{
	for (bool is_whole = false; !is_whole;) {
		is_whole = tracer_hold_all(tracer);
		TRY(signals_check_stop());
		AUTO_ARENA struct arena arena = { 0 };
		number_list pids = run_targets(&arena, tracer->engine.options);
		FOR_EACH(pid, &pids) {
			if (has_every_thread(tracer, (pid_t)*pid))
				continue;
			is_whole = false;
			TRY(seize_threads(tracer, (pid_t)*pid));
		}
	}
	return NULL;
}

static bool is_stranger_in_memory(const struct tracer *tracer, const struct task *task, pid_t pid)
{
	const struct task *other = task_find(tracer, pid);
	return (!other || other->space != task->space) && syscall(SYS_kcmp, task->tid, pid, KCMP_VM, 0, 0) == 0 &&
	       proc_status_field(pid, "VmSize", 10);
}

/*
 * A process that shares the memory without being a thread would have the patches, and no tracer. Each pair is compared,
 * since processes that end meanwhile would upset a sort.
 */
static struct error *find_shared_memory(const struct tracer *tracer)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list all = proc_processes(&arena);
	FOR_EACH(pid, &all) {
		const struct task *task = task_find(tracer, (pid_t)*pid);
		for (size_t i = 0; task && i < all.count; i++)
			if (is_stranger_in_memory(tracer, task, (pid_t)all.items[i]))
				return error_hint(error_new("process %" PRIu64
				                            " shares its memory with process %" PRIu64
				                            ", so a breakpoint would kill one",
				                            *pid, all.items[i]),
				                  "use --engine kernel, or let probectl start the program");
	}
	return NULL;
}

/* A child of vfork shares it for a moment longer than its parent waits. */
static struct error *refuse_shared_memory(const struct tracer *tracer)
{
	enum { TRIES = 25 };
	struct error *error = find_shared_memory(tracer);
	for (int i = 1; error && i < TRIES; i++) {
		error_free(error);
		usleep(POLL_INTERVAL_MS * 1000);
		error = find_shared_memory(tracer);
	}
	return error;
}

struct error *tracer_begin(struct tracer *tracer)
{
	const number_list *pids = &tracer->engine.options->pids;
	TRY(hold_every_thread(tracer));
	TRY(refuse_shared_memory(tracer));
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		processes_thread(&tracer->engine.session->processes, task->pid, task->tid);
		if (task->is_held && !task->space->is_probed)
			space_refresh(tracer, task);
		if (task->is_held && space_open(tracer, task->space, task->tid))
			tracer->hooks->on_new_thread(tracer, task);
	}
	tracer_resume_all(tracer);
	number_list descendants = proc_descendants(&tracer->arena, pids);
	FOR_EACH(pid, &descendants)
		if ((pid_t)proc_status_field((pid_t)*pid, "TracerPid", 10) != getpid())
			PUSH(&tracer->arena, &tracer->engine.left_out, *pid);
	return NULL;
}
