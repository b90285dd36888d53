#include "record/ptrace/leave.h"

#include <sys/wait.h>

#include "record/inferior/family.h"
#include "record/inferior/hold.h"
#include "record/inferior/memory.h"
#include "record/inferior/restart.h"
#include "record/inferior/wait.h"
#include "record/ptrace/loading.h"
#include "record/ptrace/lookup.h"
#include "record/ptrace/watches.h"

/* A stub has the thread's registers in memory. If that cannot be opened, its jump stays too. */
static void take_out_of_detour(struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	if (task->space->patched && (task->space->is_stuck || !space_open_held(tracer, task, false)))
		return;
	if (task_get_registers(tracer, task, &general) && leave_engines_code(tracer, task, &general))
		task_set_registers(tracer, task, &general);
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
		watches_clear(tracer, task);
		if (task->space->is_stuck)
			continue;
		if (jumps_of(tracer))
			jumps_of(tracer)->release_thread(tracer, task);
		task->is_held = task->awaits_vfork = false;
		if (task_request(task, PTRACE_DETACH, 0, 0) == 0)
			task_remove(tracer, task);
	}
}

/* A thread that is killed meanwhile cannot be let go, and its parent waits until we have seen it die. */
static void let_go(struct tracer *tracer)
{
	while (await_unknown_tasks(tracer) && !are_all_stuck(tracer)) {
		if (!tracer_hold_all(tracer)) {
			while (tracer->tasks) /* they have no breakpoints, and the kernel lets them go when we exit */
				task_remove(tracer, tracer->tasks);
			return;
		}
		detach_held(tracer);
	}
	tracer_resume_all(tracer);
}

void task_leave_at_next_stop(struct task *task)
{
	task->is_to_be_left = true;
	task_interrupt(task);
}

void task_leave(struct tracer *tracer, struct task *task)
{
	take_out_of_detour(tracer, task);
	space_restore(tracer, task);
	if (task_request(task, PTRACE_DETACH, 0, 0) == 0)
		family_on_end(tracer, task);
}

void tracer_leave(struct tracer *tracer)
{
	if (tracer->is_leaving)
		return;
	tracer->is_leaving = tracer->is_holding = true;
	if (jumps_of(tracer))
		jumps_of(tracer)->silence();
	if (ptrace_engine_of(tracer)->firing) /* the output was blocked in the middle of a hit */
		task_resume(tracer, ptrace_engine_of(tracer)->firing, 0);
	let_go(tracer);
	tracer->has_left = true;
	if (tracer->tasks)
		session_note(tracer->engine.session,
		             "the breakpoints cannot be taken out of process %d, which is not dumpable and has a "
		             "seccomp filter; so that it lives, probectl stays until it ends. Record as root next time",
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
