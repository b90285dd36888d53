/* Taking hold of processes, and letting them go as they were. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "record/ptrace/tracer.h"

enum {
	OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
	          PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT,
};

static struct error *explain_refusal(int code, pid_t tid, bool is_child)
{
	struct error *error = is_child ? error_errno(code, "cannot trace the command with ptrace")
	                               : error_errno(code, "cannot attach to %d with ptrace", tid);
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	uint64_t other = task_status_field(tid, "TracerPid", 10);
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
	if (!is_child && geteuid() != 0 && task_status_field(tid, "Uid", 10) != geteuid())
		return error_hint(error, "attach as root, or as the process's own user");
	if (task_status_field(getpid(), "Seccomp", 10))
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
	return (pid_t)task_status_field(tid, "TracerPid", 10) == getpid() || !task_status_field(tid, "VmSize", 10);
}

static struct error *seize_threads(struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list tids = proc_ids(&arena, arena_printf(&arena, "/proc/%d/task", pid));
	FOR_EACH(id, &tids) {
		pid_t tid = (pid_t)*id;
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
	TRY(seize_threads(tracer, pid));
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
		if (task->tid == task->pid && !task->is_held && !task_status_field(task->tid, "VmSize", 10))
			family_on_end(tracer, task);
}

/* No hit is recorded meanwhile, so nothing can fail. */
static void hold_all(struct tracer *tracer)
{
	tracer->is_holding = true;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (!task->is_held && !task->awaits_vfork)
			task_request(task, PTRACE_INTERRUPT, 0, 0);
	while (!all_are_held(tracer)) {
		error_free(tracer_advance(tracer));
		family_adopt_orphans(tracer);
		if (!tracer->reports.count)
			forget_silent_leaders(tracer);
	}
}

/* A thread that was being made while its creator was seized is not traced, and a breakpoint would kill it. */
static struct error *hold_every_thread(struct tracer *tracer)
{
	do {
		hold_all(tracer);
		FOR_EACH(pid, &tracer->engine.options->pids)
			TRY(seize_threads(tracer, (pid_t)*pid));
	} while (!all_are_held(tracer));
	return NULL;
}

struct error *tracer_begin(struct tracer *tracer)
{
	TRY(hold_every_thread(tracer));
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		processes_thread(&tracer->engine.session->processes, task->pid, task->tid);
		if (task->is_held && !task->space->is_probed)
			space_refresh(tracer, task);
		if (task->is_held)
			trap_action_watch(tracer, task);
	}
	tracer->is_holding = false;
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task->is_held)
			task_resume(tracer, task, 0);
	return NULL;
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

void tracer_leave(struct tracer *tracer)
{
	struct task *task, *next;
	if (tracer->is_leaving)
		return;
	tracer->is_leaving = tracer->is_holding = true;
	if (tracer->firing)
		abandon_hit(tracer);
	/* A thread that is killed meanwhile cannot be let go, and its parent waits until we have seen it die. */
	while (await_unknown_tasks(tracer)) {
		hold_all(tracer);
		HASH_ITER(hh, tracer->tasks, task, next)
			take_out_of_detour(tracer, task);
		HASH_ITER(hh, tracer->tasks, task, next)
			if (task->is_held)
				space_restore(tracer, task);
		HASH_ITER(hh, tracer->tasks, task, next) {
			space_restore(tracer, task);
			task->is_held = task->awaits_vfork = false;
			if (task_request(task, PTRACE_DETACH, 0, 0) == 0)
				task_remove(tracer, task);
		}
	}
	tracer->has_left = true;
}
