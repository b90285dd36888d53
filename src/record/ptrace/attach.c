/* Taking hold of processes, and letting them go as they were. */
#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "record/ptrace/tracer.h"
#include "record/signals.h"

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
	address_list tids = proc_threads(&arena, pid);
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
			task_add(tracer, pid, tid, space ? space : space_new());
	}
	return NULL;
}

struct error *tracer_seize_process(struct tracer *tracer, pid_t pid)
{
	do
		TRY(seize_threads(tracer, pid));
	while (!tracer_space_of(tracer, pid) && proc_is_alive(pid) && proc_status_field(pid, "Threads", 10) > 1 &&
	       !signals_received().count);
	return tracer_space_of(tracer, pid) ? NULL : explain_refusal(ESRCH, pid, false);
}

static bool all_are_held(const struct tracer *tracer)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->space || !(task->is_held || task->awaits_vfork))
			return false;
	return tracer->next_report == tracer->reports.count;
}

/* A main thread that was already exiting when it was seized reports nothing until the others have gone too. */
static void forget_silent_leaders(struct tracer *tracer)
{
	struct task *task, *next;
	HASH_ITER(hh, tracer->tasks, task, next)
		if (task->tid == task->pid && !task->is_held && !proc_status_field(task->tid, "VmSize", 10))
			family_on_end(tracer, task);
}

static bool has_probed_space(const struct tracer *tracer)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->space || task->space->is_probed || task->space->may_have_breakpoints)
			return true;
	return false;
}

/* A thread can be unable to stop for long, as on a hung mount. Where nothing needs undoing, a signal ends the wait. */
static bool hold_all(struct tracer *tracer)
{
	tracer->is_holding = true;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->is_held && !task->awaits_vfork)
			task_request(task, PTRACE_INTERRUPT, 0, 0);
	while (!all_are_held(tracer)) {
		tracer->held_error = error_join(tracer->held_error, tracer_advance(tracer));
		family_adopt_orphans(tracer);
		if (tracer->reports.count)
			continue;
		forget_silent_leaders(tracer);
		if (signals_received().count && !has_probed_space(tracer))
			return false;
	}
	return true;
}

static void resume_all(struct tracer *tracer)
{
	tracer->is_holding = false;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->is_held)
			task_resume(tracer, task, 0);
}

/*
 * A listing of threads skips some while others end, so only their number can show that none is missing. Those that
 * are exiting count too, if they are there both before and after it is read.
 */
static bool has_every_thread(const struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list tids = proc_threads(&arena, pid), exiting = { 0 };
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
		is_whole = hold_all(tracer);
		TRY(signals_check_stop());
		FOR_EACH(pid, &tracer->engine.options->pids) {
			if (has_every_thread(tracer, (pid_t)*pid))
				continue;
			is_whole = false;
			TRY(seize_threads(tracer, (pid_t)*pid));
		}
	}
	return NULL;
}

static int compare_memories(const void *left, const void *right)
{
	enum { SAME, BEFORE };
	long order =
		syscall(SYS_kcmp, (pid_t) * (const uint64_t *)left, (pid_t) * (const uint64_t *)right, KCMP_VM, 0, 0);
	return order == SAME ? 0 : order == BEFORE ? -1 : 1;
}

/* A process that shares the memory without being a thread would have the breakpoints, and no tracer. */
static struct error *find_shared_memory(const struct tracer *tracer)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list all = proc_processes(&arena), pids = { 0 };
	FOR_EACH(pid, &all)
		if (compare_memories(pid, pid) == 0)
			PUSH(&arena, &pids, *pid);
	SORT(&pids, compare_memories);
	for (size_t i = 1; i < pids.count; i++) {
		const struct task *one = task_find(tracer, (pid_t)pids.items[i - 1]),
				  *other = task_find(tracer, (pid_t)pids.items[i]);
		bool is_one_space = (one ? one->space : NULL) == (other ? other->space : NULL);
		if (!is_one_space && compare_memories(&pids.items[i - 1], &pids.items[i]) == 0 &&
		    proc_status_field((pid_t)pids.items[i], "VmSize", 10))
			return error_hint(error_new("process %" PRIu64 " shares its memory with process %" PRIu64
			                            ", so a breakpoint would kill one",
			                            pids.items[i - 1], pids.items[i]),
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
	const address_list *pids = &tracer->engine.options->pids;
	TRY(hold_every_thread(tracer));
	TRY(refuse_shared_memory(tracer));
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		processes_thread(&tracer->engine.session->processes, task->pid, task->tid);
		if (task->is_held && !task->space->is_probed)
			space_refresh(tracer, task);
		if (task->is_held && space_open(tracer, task->space, task->tid))
			trap_action_watch(tracer, task);
	}
	resume_all(tracer);
	address_list descendants = proc_descendants(&tracer->arena, pids);
	FOR_EACH(pid, &descendants)
		if ((pid_t)proc_status_field((pid_t)*pid, "TracerPid", 10) != getpid())
			PUSH(&tracer->arena, &tracer->engine.left_out, *pid);
	return NULL;
}

static bool is_loading(const struct tracer *tracer, pid_t pid)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->pid == pid && task->is_loading)
			return true;
	return false;
}

static struct task *held_thread_of(const struct tracer *tracer, pid_t pid)
{
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->pid == pid && task->is_held)
			return task;
	return NULL;
}

static void mend_held(struct tracer *tracer, struct task *task)
{
	if (!space_open(tracer, task->space, task->tid))
		return;
	tracer->is_mending = true;
	space_mend(tracer, task->space);
	space_refresh(tracer, task);
	tracer->is_mending = false;
}

bool tracer_mend(void *context, int32_t pid)
{
	struct tracer *tracer = context;
	if (tracer->is_leaving || is_loading(tracer, pid))
		return false;
	hold_all(tracer);
	struct task *task = tracer->is_leaving || is_loading(tracer, pid) ? NULL : held_thread_of(tracer, pid);
	size_t changes = task ? task->space->changes : 0;
	if (task)
		mend_held(tracer, task);
	bool is_final = task && changes == task->space->changes;
	if (!tracer->is_leaving)
		resume_all(tracer);
	return is_final;
}

static void take_out_of_detour(const struct tracer *tracer, const struct task *task)
{
	struct register_set general;
	struct detour detour;
	if (!task_get_registers(tracer, task, &general))
		return;
	const struct detour_point *point = space_detour_at(tracer, task->space, *pc_of(tracer, &general), &detour);
	if (point) {
		detour_abandon(tracer, point, &general);
		task_set_registers(tracer, task, &general);
	}
}

/* The output was blocked in the middle of a hit. Its other sites would read a thread that has moved on. */
static void abandon_hit(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->firing_at->site_count; i++)
		tracer->firing_at->sites[i]->is_dropped = true;
	task_resume(tracer, tracer->firing, 0);
}

/* A child whose creator was killed before it could report it is known only once it stops. */
static bool await_unknown_tasks(struct tracer *tracer)
{
	enum { PATIENCE_MS = 2000 };
	siginfo_t info;
	for (int waited = 0; !tracer->tasks && waited < PATIENCE_MS; waited += POLL_INTERVAL_MS) {
		/* With __WCLONE, a child that is no longer traced does not count. */
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE) != 0)
			break;
		error_free(tracer_advance(tracer));
	}
	return tracer->tasks != NULL;
}

static bool are_all_stuck(const struct tracer *tracer)
{
	for (const struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->space || !task->space->is_stuck)
			return false;
	return true;
}

static void detach_held(struct tracer *tracer)
{
	struct task *task, *next;
	HASH_ITER(hh, tracer->tasks, task, next)
		take_out_of_detour(tracer, task);
	HASH_ITER(hh, tracer->tasks, task, next)
		if (task->is_held)
			space_restore(tracer, task);
	HASH_ITER(hh, tracer->tasks, task, next) {
		space_restore(tracer, task);
		if (task->space->is_stuck)
			continue;
		task->is_held = task->awaits_vfork = false;
		if (task_request(task, PTRACE_DETACH, 0, 0) == 0)
			task_remove(tracer, task);
	}
}

/* A thread that is killed meanwhile cannot be let go, and its parent waits until we have seen it die. */
static void let_go(struct tracer *tracer)
{
	while (await_unknown_tasks(tracer) && !are_all_stuck(tracer)) {
		if (!hold_all(tracer)) {
			while (tracer->tasks) /* they have no breakpoints, and the kernel lets them go when we exit */
				task_remove(tracer, tracer->tasks);
			return;
		}
		detach_held(tracer);
	}
	resume_all(tracer);
}

void tracer_leave(struct tracer *tracer)
{
	if (tracer->is_leaving)
		return;
	tracer->is_leaving = tracer->is_holding = true;
	if (tracer->firing)
		abandon_hit(tracer);
	let_go(tracer);
	tracer->has_left = true;
	if (tracer->tasks)
		session_note(tracer->engine.session,
		             "the breakpoints cannot be taken out of process %d, which is not dumpable and has a "
		             "seccomp filter; "
		             "so that it lives, probectl stays until it ends. Record as root next time",
		             tracer->tasks->pid);
}

bool tracer_tend(struct tracer *tracer)
{
	if (!tracer->tasks)
		return false;
	error_free(tracer_advance(tracer));
	family_adopt_orphans(tracer);
	if (!are_all_stuck(tracer)) /* one has run another program */
		let_go(tracer);
	return tracer->tasks != NULL;
}
