#include "record/inferior/family.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "record/inferior/mappings.h"
#include "record/inferior/memory.h"

enum { ORPHAN_AFTER_NS = 500 * 1000 * 1000 };

static uint64_t clone_flags(const struct tracer *tracer, const struct task *parent, pid_t child)
{
	struct thread_registers general;
	struct system_call call = { .number = -1 };
	uint64_t flags;
	if (task_get_registers(tracer, parent, &general))
		call = tracer->live->current_call(&general);
	if (call.number == SYS_clone)
		return call.arguments[0];
	if (call.number == SYS_clone3 && space_read(parent->space, call.arguments[0], &flags, sizeof(flags)))
		return flags;
	return (pid_t)proc_status_field(child, "Tgid", 10) == parent->pid ? CLONE_VM | CLONE_THREAD : 0;
}

/* Its patches are found again by looking, which can wait until it has stopped. */
static struct space *unknown_space(uint64_t system_call)
{
	struct space *space = space_new();
	space->system_call = system_call;
	space->may_be_patched = true;
	return space;
}

static struct space *space_of_child(const struct tracer *tracer, const struct task *parent, uint64_t flags)
{
	if (flags & CLONE_VM)
		return parent->space;
	return parent->changes_seen == parent->space->changes ? space_copy(tracer, parent->space)
	                                                      : unknown_space(parent->space->system_call);
}

void family_on_first_stop(struct tracer *tracer, struct task *child)
{
	child->awaits_first_stop = false;
	struct space *space = child->space;
	if (space->is_probed || space->may_be_patched)
		space_open_for_hits(tracer, child, space->may_be_patched);
	tracer->hooks->on_new_thread(tracer, child);
}

/* A child that stopped before it was known has been waiting. */
static void admit(struct tracer *tracer, struct task *child, struct space *space)
{
	task_set_space(tracer, child, space);
	space_announce(space, child->pid);
	child->awaits_first_stop = true;
	if (child->is_held)
		family_on_first_stop(tracer, child);
	if (child->is_held && !tracer->is_holding)
		task_resume(tracer, child, 0);
}

/* One that was killed at once may have come and gone before its creator's report. */
static struct task *find_child(struct tracer *tracer, pid_t tid)
{
	struct task *child = task_find(tracer, tid);
	siginfo_t info;
	if (child)
		return child->space ? NULL : child;
	bool is_ours = waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0;
	return is_ours ? task_add(tracer, 0, tid, NULL) : NULL;
}

void family_on_clone(struct tracer *tracer, struct task *parent, bool is_vfork)
{
	struct session *session = tracer->engine.session;
	unsigned long tid = 0;
	task_request(parent, PTRACE_GETEVENTMSG, 0, (uintptr_t)&tid);
	struct task *child = tid ? find_child(tracer, (pid_t)tid) : NULL;
	if (child) {
		uint64_t flags = clone_flags(tracer, parent, child->tid);
		child->pid = flags & CLONE_THREAD ? parent->pid : child->tid;
		child->vfork_parent = is_vfork ? parent->tid : 0;
		parent->awaits_vfork = is_vfork;
		if (!tracer->is_leaving)
			session_fork(session, processes_thread(&session->processes, parent->pid, parent->tid),
			             child->pid, child->tid);
		admit(tracer, child, space_of_child(tracer, parent, flags));
	}
	if (!parent->awaits_vfork)
		task_resume(tracer, parent, 0);
}

/* Its creator may also have been killed by another thread's exec, which only time tells. A thread dies with it. */
static bool is_orphan(const struct tracer *tracer, const struct task *task)
{
	if (task->space || (pid_t)proc_status_field(task->tid, "Tgid", 10) != task->tid)
		return false;
	pid_t parent = (pid_t)proc_status_field(task->tid, "PPid", 10);
	return !tracer_space_of(tracer, parent) || monotonic_ns() - task->appeared_at > ORPHAN_AFTER_NS;
}

void family_adopt_orphans(struct tracer *tracer)
{
	for (struct task *task = tracer->tasks; task && tracer->next_wait == tracer->waits.count;
	     task = task->hh.next) {
		if (is_orphan(tracer, task)) {
			task->pid = task->tid;
			admit(tracer, task, unknown_space(0));
		}
	}
}

static void forget_task(struct tracer *tracer, struct task *task)
{
	struct task *parent = task_find(tracer, task->vfork_parent);
	if (parent && parent->awaits_vfork) {
		parent->awaits_vfork = false;
		task_resume(tracer, parent, 0);
	}
	task_remove(tracer, task);
}

void family_on_end(struct tracer *tracer, struct task *task)
{
	struct processes *processes = &tracer->engine.session->processes;
	struct thread *thread = processes_find_thread(processes, task->tid);
	if (thread && !tracer->is_leaving)
		processes_exit(processes, thread);
	forget_task(tracer, task);
}

static void note_lost_privileges(struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *program = proc_path(&arena, pid, "exe");
	struct stat status;
	if (geteuid() != 0 && stat(program, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
		session_note(tracer->engine.session,
		             "%s is set-user-ID or set-group-ID, and runs without those rights under ptrace; "
		             "record as root",
		             file_real_path(&arena, program));
}

/* Whichever thread did it now has the main thread's id, and the others are gone. */
void family_on_exec(struct tracer *tracer, pid_t pid)
{
	struct processes *processes = &tracer->engine.session->processes;
	struct task *task, *next;
	/* Else the end of its threads would pass for that of the process. */
	if (!tracer->is_leaving) {
		session_advance(tracer->engine.session, tracer_now(tracer));
		processes_exec(processes, processes_thread(processes, pid, pid));
	}
	HASH_ITER(hh, tracer->tasks, task, next)
		if (task->pid == pid)
			family_on_end(tracer, task);
	task = task_add(tracer, pid, pid, space_new());
	tracer->command_has_executed = true;
	if (!tracer->is_leaving) {
		processes_exec(processes, processes_thread(processes, pid, pid));
		note_lost_privileges(tracer, pid);
		space_refresh(tracer, task);
	}
	task_resume(tracer, task, 0);
}
