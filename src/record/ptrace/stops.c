#include "record/ptrace/stops.h"

#include <link.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "record/inferior/family.h"
#include "record/inferior/mappings.h"
#include "record/inferior/memory.h"
#include "record/inferior/restart.h"
#include "record/inferior/running.h"
#include "record/ptrace/breakpoints.h"
#include "record/ptrace/copies.h"
#include "record/ptrace/delivery.h"
#include "record/ptrace/hit.h"
#include "record/ptrace/leave.h"
#include "record/ptrace/loading.h"
#include "record/ptrace/lookup.h"
#include "record/ptrace/watches.h"

static void on_loader_hook(struct tracer *tracer, struct task *task, const struct loaded_file *loaded)
{
	uint64_t state_address = loaded->file->loader_state ? loaded->bias + loaded->file->loader_state : 0;
	struct r_debug state = { 0 };
	task->is_loading = state_address && space_read(task->space, state_address, &state, sizeof(state)) &&
	                   state.r_state == RT_ADD;
	space_refresh(tracer, task);
}

struct error *stops_do_hit(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                           const struct breakpoint *breakpoint, const struct thread_registers *general)
{
	if (tracer->is_leaving)
		return NULL;
	struct error *error = breakpoint->sites.count || breakpoint->interception
	                              ? tracer_fire(tracer, task, loaded, breakpoint, general, NULL)
	                              : NULL;
	if (!tracer->is_leaving && breakpoint->is_loader_hook)
		on_loader_hook(tracer, task, loaded);
	return error;
}

static struct error *on_breakpoint(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                                   const struct breakpoint *breakpoint, struct thread_registers *general)
{
	/* First of all, so that the thread can be let go at any moment from here on. */
	*pc_of(tracer, general) = loaded->bias + breakpoint->address;
	struct thread_registers onward = *general;
	bool is_emulated = tracer->live->emulate && tracer->live->emulate(breakpoint->bytes, &onward);
	if (!is_emulated)
		*pc_of(tracer, &onward) = detour_address(loaded, breakpoint);
	if (!task_set_registers(tracer, task, &onward))
		return NULL;
	task->enters_handler = false;
	if (task->space->memory < 0 && !tracer->is_leaving)
		space_open_for_hits(tracer, task, false);
	if (!is_emulated)
		detour_check(tracer, task->space, loaded, breakpoint);
	if (task->guards_trap_action)
		trap_action_restore(tracer, task);
	bool had_left = tracer->has_left;
	struct error *error = stops_do_hit(tracer, task, loaded, breakpoint, general);
	if (tracer->has_left == had_left)
		task_resume(tracer, task, 0);
	return error;
}

/* A detour that is too far away to jump back ends in a breakpoint. */
static bool send_back(struct tracer *tracer, struct task *task, struct thread_registers *general)
{
	struct detour detour;
	const struct detour_point *point = space_detour_at(tracer, task->space, *pc_of(tracer, general), &detour);
	if (!point || !detour.trap_back || point->offset != detour.trap_back + tracer->live->trap_advance)
		return false;
	detour_abandon(tracer, point, general);
	task_set_registers(tracer, task, general);
	if (task->guards_trap_action)
		trap_action_restore(tracer, task);
	task_resume(tracer, task, 0);
	return true;
}

static bool is_in_stub(const struct tracer *tracer, const struct task *task, struct thread_registers general)
{
	return jumps_of(tracer) && jumps_of(tracer)->leave_stub(task, &general);
}

/* A write that is made in a single step has one trap for both. */
static struct error *on_writes(struct tracer *tracer, struct task *task, siginfo_t *info)
{
	if (task->space->memory < 0 && !tracer->is_leaving && trap_is_of_watch(tracer, info))
		space_open_for_hits(tracer, task, false);
	unsigned written = watches_finish_write(tracer, task, info);
	if (task_has_queued_stop(tracer, task) && !written)
		return NULL;
	if (task->guards_trap_action && !task->is_postponing)
		trap_action_restore(tracer, task);
	struct error *error = written ? tracer_fire_writes(tracer, task, written) : NULL;
	if (written && tracer->has_left)
		return error;
	if (trap_is_of_watch(tracer, info))
		task_resume(tracer, task, 0);
	else
		deliver_signal(tracer, task, info);
	return error;
}

static struct error *on_signal(struct tracer *tracer, struct task *task)
{
	siginfo_t info;
	struct thread_registers general;
	if (task_request(task, PTRACE_GETSIGINFO, 0, (uintptr_t)&info) != 0)
		return NULL;
	bool is_step = info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE && tracer->engine.watchpoints.sites.count;
	if (task->space && ((is_step && !tracer->live->traps_before_write) || trap_is_of_watch(tracer, &info)))
		return on_writes(tracer, task, &info);
	if (info.si_signo == SIGTRAP && task->space && !task->is_postponing &&
	    task_get_registers(tracer, task, &general) && !is_in_stub(tracer, task, general)) {
		struct loaded_file *loaded;
		uint64_t address = *pc_of(tracer, &general) - tracer->live->trap_advance;
		const struct breakpoint *breakpoint = space_breakpoint_at(task->space, address, &loaded);
		if (breakpoint && info.si_code == tracer->live->trap_code)
			return on_breakpoint(tracer, task, loaded, breakpoint, &general);
		if (info.si_code == tracer->live->trap_code &&
		    (send_back(tracer, task, &general) || copied_breakpoint_remove(tracer, task, &general)))
			return NULL;
		/* A SIGTRAP that was already on its way has swallowed the breakpoint's, which must be hit again. */
		if (breakpoint && info.si_code <= 0 && breakpoint->length > tracer->live->trap_advance) {
			*pc_of(tracer, &general) = address;
			task_set_registers(tracer, task, &general);
		}
	}
	deliver_signal(tracer, task, &info);
	return NULL;
}

/* The loader closes a library once it is mapped, and runs some of its code before the hook comes again. */
static void on_system_call(struct tracer *tracer, struct task *task)
{
	struct thread_registers general;
	if (task_get_registers(tracer, task, &general)) {
		struct system_call call = tracer->live->current_call(&general);
		bool may_change_signals =
			call.number == SYS_rt_sigaction || call.number == SYS_rt_sigprocmask || task->is_in_sigreturn;
		task->is_in_sigreturn = call.is_entering && call.number == SYS_rt_sigreturn;
		if (!call.is_entering && task->is_loading && call.number == SYS_close && !tracer->is_leaving)
			space_refresh(tracer, task);
		if (!call.is_entering && task->guards_trap_action && may_change_signals)
			trap_action_watch(tracer, task);
	}
	if (tracer->only_holds && task->stops_left)
		task->stops_left--;
	task_resume(tracer, task, 0);
}

static void on_pause(struct tracer *tracer, struct task *task, int signal)
{
	task->is_group_stopped = signal != SIGTRAP;
	if (task->was_interrupted)
		task_restart_wait(tracer, task);
	task->was_interrupted = false;
	if (task->space && task->awaits_first_stop)
		family_on_first_stop(tracer, task);
	if (!task->space) {
		task->is_held = true;
	} else if (task->is_to_be_left && !task->is_postponing && !task->enters_handler) {
		task_leave(tracer, task);
	} else if (!tracer->is_holding || task->is_postponing || task->enters_handler) {
		task_resume(tracer, task, 0);
	} else if (task_has_trap_pending(task)) {
		task_request(task, PTRACE_CONT, 0, 0);
	} else {
		task_restart_wait(tracer, task);
		task->is_held = true;
	}
}

static void end_task(struct tracer *tracer, struct task *task, int status)
{
	struct session *session = tracer->engine.session;
	if (!tracer->is_leaving) {
		session_advance(session, tracer_now(tracer));
		session_set_exit_status(session, task->pid, status);
	}
	family_on_end(tracer, task);
}

static void on_death(struct tracer *tracer, struct wait_result result)
{
	struct command *command = tracer->engine.command;
	struct task *task = task_find(tracer, result.tid);
	if (command && command->pid == result.tid) {
		command->has_exited = true;
		command->status = result.status;
	}
	if (task)
		end_task(tracer, task, result.status);
}

/* A process that does not live until the next check can still be looked at as it ends. */
static void check_last_thread(struct tracer *tracer, const struct task *task)
{
	bool is_last = task->space && task->space->users == 1;
	if (!is_last || tracer->is_leaving || task->is_loading)
		return;
	space_mend(tracer, task->space);
	presence_check_exiting(&tracer->engine.session->presence, task->pid);
}

/* Another process may have needed the descriptor since. */
static void reopen_memory(struct tracer *tracer, const struct task *task)
{
	if (task->space && task->space->is_probed && !task->awaits_first_stop)
		space_open(tracer, task->space, task->tid);
}

struct error *stops_handle(struct tracer *tracer, struct wait_result result)
{
	int event = result.status >> 16, signal = WSTOPSIG(result.status);
	if (!WIFSTOPPED(result.status)) {
		on_death(tracer, result);
		return NULL;
	}
	if (event == PTRACE_EVENT_EXEC) {
		family_on_exec(tracer, result.tid);
		return NULL;
	}
	struct task *task = task_find(tracer, result.tid);
	task = task ? task : task_add(tracer, 0, result.tid, NULL);
	task->is_group_stopped = task->is_held = false;
	reopen_memory(tracer, task);
	watches_update(tracer, task);
	if (event == PTRACE_EVENT_EXIT) {
		unsigned long status = 0;
		task_request(task, PTRACE_GETEVENTMSG, 0, (uintptr_t)&status);
		check_last_thread(tracer, task);
		/* Once it is past this stop, a main thread could be neither stopped nor let go. */
		if (task_request(task, PTRACE_DETACH, 0, 0) == 0)
			end_task(tracer, task, (int)status);
	} else if (event == PTRACE_EVENT_STOP) {
		on_pause(tracer, task, signal);
	} else if (event) {
		family_on_clone(tracer, task, event == PTRACE_EVENT_VFORK);
	} else if (signal == (SIGTRAP | 0x80)) {
		on_system_call(tracer, task);
	} else {
		return on_signal(tracer, task);
	}
	return NULL;
}
