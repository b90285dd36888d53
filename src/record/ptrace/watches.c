#include "record/ptrace/watches.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/inferior/fatal_signals.h"
#include "record/inferior/memory.h"
#include "record/inferior/patched_pids.h"
#include "record/inferior/restart.h"
#include "record/inferior/running.h"

void watches_update(struct tracer *tracer, struct task *task)
{
	const site_list *sites = &tracer->engine.watchpoints.sites;
	const struct process *process = sites->count && !tracer->is_leaving && !task->is_unwatched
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
			task->was_interrupted = task_interrupt(task);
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

struct writing_thread {
	struct trapped_thread trapped;
	struct tracer *tracer;
	struct task *task;
	siginfo_t last_trap;
};

static bool read_code(const struct trapped_thread *trapped, uint64_t address, void *bytes, size_t size)
{
	return task_read_code(CONTAINER_OF(trapped, const struct writing_thread, trapped)->task, address, bytes, size);
}

/* If the trap's own signal were blocked, the kernel would drop its handler; and so for a fault's. */
static int run_on(struct trapped_thread *trapped, bool is_one_step)
{
	struct writing_thread *thread = CONTAINER_OF(trapped, struct writing_thread, trapped);
	siginfo_t trap;
	sigset_t own_mask = fatal_signals_block();
	uint64_t mask = task_signal_mask(thread->task);
	task_set_signal_mask(thread->task, (mask | ~fault_signals()) & ~signal_bit(SIGTRAP));
	bool has_trapped = task_run_to_trap(thread->tracer, thread->task, is_one_step, &trap);
	task_set_signal_mask(thread->task, mask);
	sigprocmask(SIG_SETMASK, &own_mask, NULL);
	if (!has_trapped)
		return 0;
	thread->last_trap = trap;
	trapped->address = (uintptr_t)trap.si_addr;
	return trap.si_code;
}

unsigned watches_finish_write(struct tracer *tracer, struct task *task, siginfo_t *trap)
{
	if (tracer->is_leaving || task->is_unwatched) {
		watches_clear(tracer, task);
		return 0;
	}
	struct writing_thread thread = { .trapped = { .tid = task->tid,
		                                      .address = (uintptr_t)trap->si_addr,
		                                      .watches = task->watches,
		                                      .watch_count = tracer->engine.watchpoints.sites.count,
		                                      .read_code = read_code,
		                                      .run = run_on },
		                         .tracer = tracer,
		                         .task = task,
		                         .last_trap = *trap };
	struct writes writes = tracer->live->finish_write(&thread.trapped);
	if (task->is_postponing) /* this step is also the one that it was taking */
		*trap = thread.last_trap;
	if ((task->is_unwatched = writes.is_impassable)) {
		watches_clear(tracer, task);
		session_note(
			tracer->engine.session,
			"a thread cannot get past an atomic write while it is watched, so its writes are missing from "
			"then on; probe the lines that write instead");
	}
	return writes.written;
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
	task_doubt_past_waits(tracer, &task);
	task_restart_wait_in_haste(tracer, &task);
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
