#include "record/ptrace/watches.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/memory.h"
#include "record/inferior/patched_pids.h"

void watches_update(struct tracer *tracer, struct task *task)
{
	const site_list *sites = &tracer->engine.watchpoints.sites;
	const struct process *process = sites->count && !tracer->is_leaving
	                                        ? processes_find(&tracer->engine.session->processes, task->pid)
	                                        : NULL;
	bool has_changed = false;
	for (size_t i = 0; process && i < sites->count; i++) {
		has_changed |= task->watches[i].address != process->watched[i].address;
		task->watches[i] =
			(struct hardware_watch){ process->watched[i].address, sites->items[i]->watched_size };
	}
	if (has_changed && !tracer->live->set_watches(task->tid, task->watches, sites->count))
		watchpoints_note_refusal(&tracer->engine, errno);
}

static void interrupt_other_threads(struct tracer *tracer, const struct task *stopped)
{
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		if (task == stopped || task->pid != stopped->pid || task->awaits_first_stop || task->awaits_vfork)
			continue;
		if (task->is_held)
			watches_update(tracer, task);
		else
			task->was_interrupted = task_request(task, PTRACE_INTERRUPT, 0, 0) == 0;
	}
}

void watches_follow_mappings(struct tracer *tracer, struct task *task, const maps_lines *lines)
{
	struct engine *engine = &tracer->engine;
	if (!engine->watchpoints.sites.count || tracer->is_leaving || !lines->count)
		return;
	struct process *process = processes_thread(&engine->session->processes, task->pid, task->tid)->process;
	bool has_changed = false;
	for (size_t i = 0; i < engine->watchpoints.sites.count; i++) {
		struct watch_place place = watchpoint_place(engine, i, task->tid, lines);
		uint64_t bytes = 0;
		if (place.address == process->watched[i].address)
			continue;
		bool is_read = space_read(task->space, place.address, &bytes,
		                          engine->watchpoints.sites.items[i]->watched_size);
		watchpoint_begin(engine, i, process, place, is_read ? &bytes : NULL);
		has_changed = true;
	}
	if (!has_changed)
		return;
	patched_pids_set_watched();
	watches_update(tracer, task);
	interrupt_other_threads(tracer, task);
}

void watches_clear(const struct tracer *tracer, const struct task *task)
{
	if (patched_pids_are_watched())
		tracer->live->set_watches(task->tid, NULL, 0);
}

/* A child of vfork has debug registers of its own, but no space of its own, and so is not among the patched. */
static number_list threads_sharing_memory(struct arena *arena, pid_t pid)
{
	number_list roots = { 0 }, tids = proc_threads(arena, pid);
	PUSH(arena, &roots, (uint64_t)pid);
	number_list descendants = proc_descendants(arena, &roots);
	FOR_EACH(child, &descendants)
		if (syscall(SYS_kcmp, pid, (pid_t)*child, KCMP_VM, 0L, 0L) == 0)
			PUSH(arena, &tids, *child);
	return tids;
}

bool watches_seize_untraced(struct arena *arena, pid_t pid, number_list *seized)
{
	number_list tids = patched_pids_are_watched() ? threads_sharing_memory(arena, pid) : (number_list){ 0 };
	bool has_all = true;
	FOR_EACH(tid, &tids) {
		struct task task = { .tid = (pid_t)*tid };
		if (task_request(&task, PTRACE_SEIZE, 0, 0) == 0) {
			task_request(&task, PTRACE_INTERRUPT, 0, 0);
			PUSH(arena, seized, *tid);
		} else {
			has_all &= !proc_status_field(task.tid, "VmSize", 10);
		}
	}
	return has_all;
}

/* Returns whether the thread is done with. A write may trap between the seizing and the stop. */
static bool release_if_stopped(const struct tracer *tracer, pid_t tid)
{
	struct task task = { .tid = tid };
	int status;
	siginfo_t info;
	pid_t waited = waitpid(tid, &status, __WALL | WNOHANG);
	if (waited != tid || !WIFSTOPPED(status))
		return waited != 0;
	bool is_signal = !(status >> 16) && task_request(&task, PTRACE_GETSIGINFO, 0, (uintptr_t)&info) == 0;
	int signal = is_signal && !(info.si_signo == SIGTRAP && info.si_code == TRAP_HWBKPT) ? info.si_signo : 0;
	watches_clear(tracer, &task);
	if (!is_signal && task_has_trap_pending(&task)) {
		task_request(&task, PTRACE_CONT, 0, 0);
		return false;
	}
	struct thread_registers general;
	if (task_get_registers(tracer, &task, &general) && tracer->live->restart_wait(&general))
		task_set_registers(tracer, &task, &general);
	task_request(&task, PTRACE_DETACH, 0, (uint64_t)signal);
	return true;
}

/* In any order: a thread in vfork does not stop until its child has been let go. */
void watches_release_seized(const struct tracer *tracer, number_list *seized)
{
	enum { STOP_POLL_US = 1000 };
	while (seized->count) {
		KEEP_IF(tid, seized, !release_if_stopped(tracer, (pid_t)*tid));
		if (seized->count)
			usleep(STOP_POLL_US);
	}
}
