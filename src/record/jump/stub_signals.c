#include "record/jump/stub_signals.h"

#include "record/inferior/memory.h"
#include "record/jump/patch/jumps.h"
#include "record/ptrace/delivery.h"
#include "record/ptrace/stops.h"

bool stub_may_trap(const struct task *task)
{
	if (!task->source || SHARED_GET(task->space->patched->area->header->has_filter))
		return true;
	FOR_EACH(loaded, &task->space->loaded_files)
		if (loaded->detours && loaded->has_traps)
			return true;
	return false;
}

bool stub_leave(const struct task *task, struct thread_registers *general)
{
	struct stub_position position;
	if (!task->space || !space_stub_position(task->space, general, &position))
		return false;
	if (!position.is_unknown)
		*general = position.general;
	return true;
}

static bool is_pending(const struct task *task, const struct stub_position *position)
{
	if (position->progress == HIT_ASKED)
		return task->source && SHARED_GET(task->source->ring.block->is_asking);
	return position->progress == HIT_PENDING || task->owes_hit;
}

bool stub_signal_may_fire(struct tracer *tracer, const struct task *task, int signal)
{
	struct thread_registers general;
	struct stub_position position;
	if (signal == SIGTRAP && tracer->engine.watchpoints.sites.count)
		return true;
	space_open(tracer, task->space, task->tid);
	if (!task_get_registers(tracer, task, &general) || !space_stub_position(task->space, &general, &position))
		return signal == SIGTRAP && !task->is_postponing && !task->enters_handler;
	bool may_be_fault = (signal == SIGTRAP && !task->is_postponing) || signal == SIGSEGV || signal == SIGBUS;
	return !position.is_unknown && is_pending(task, &position) && (position.mark->is_covered || may_be_fault);
}

/* To the copy of the instruction that the hit is for. */
static void move_past_hit(const struct tracer *tracer, const struct task *task, const struct loaded_file *loaded,
                          const struct stub_position *position)
{
	struct thread_registers general = position->general;
	*pc_of(tracer, &general) = loaded->stubs->code.start + position->mark->resume;
	task_set_registers(tracer, task, &general);
}

bool stub_skip_hit(const struct tracer *tracer, const struct task *task)
{
	struct thread_registers general;
	struct stub_position position;
	const struct loaded_file *loaded = task_get_registers(tracer, task, &general)
	                                           ? space_stub_position(task->space, &general, &position)
	                                           : NULL;
	if (!loaded || !position.mark || position.is_in_copy)
		return loaded && position.is_unknown;
	move_past_hit(tracer, task, loaded, &position);
	return true;
}

static void report_at_original(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                               const struct stub_position *position, siginfo_t *info, uint64_t pc)
{
	const struct window *window =
		window_containing(&loaded->stubs->file->windows, position->mark->pc - loaded->bias);
	if (window->count > 1 && window_is_live(loaded, window)) {
		jump_turn_into_breakpoints(tracer, task, loaded, window);
		session_note(tracer->engine.session,
		             "an instruction that a jump had displaced in %s has faulted, so that jump is replaced by "
		             "breakpoints: " AS_UNDER_PTRACE,
		             loaded->file->image->path);
	}
	if ((uintptr_t)info->si_addr == pc)
		info->si_addr = (void *)(uintptr_t)position->mark->pc;
}

/* False if the tracer has left meanwhile. */
static bool do_hit(struct tracer *tracer, struct task *task, struct loaded_file *loaded,
                   const struct stub_position *position)
{
	const struct breakpoint *breakpoint = &loaded->file->breakpoints.items[place_index(position->mark->place)];
	bool had_left = tracer->has_left;
	tracer->held_error =
		error_join(tracer->held_error, stops_do_hit(tracer, task, loaded, breakpoint, &position->general));
	return tracer->has_left == had_left;
}

/* A trap of the stub's own, or a load from a page that has gone since it was checked. */
static void absorb_fault(struct tracer *tracer, struct task *task, const siginfo_t *info)
{
	if (info->si_signo != SIGTRAP)
		area_forget_pages(task->space->patched->area);
	else if (task->guards_trap_action)
		trap_action_restore(tracer, task);
}

/* The memory of a process that is not dumpable may be closed to us. In the trampoline, the registers tell all. */
static bool step_out_of_body(struct tracer *tracer, struct task *task, const struct stub_position *position,
                             const siginfo_t *info)
{
	if (is_fault(info) && info->si_signo != SIGTRAP)
		return false;
	bool is_asked = position->progress == HIT_ASKED;
	if (is_asked || (info->si_signo == SIGTRAP && info->si_code == tracer->live->trap_code))
		task->owes_hit |= is_pending(task, position);
	if (is_asked && task->source)
		SHARED_PUT(task->source->ring.block->is_asking, false);
	if (!is_fault(info))
		signal_postpone(task, info);
	task->steps_out = true;
	task_resume(tracer, task, 0);
	return true;
}

bool stub_signal_take(struct tracer *tracer, struct task *task, siginfo_t *info, struct thread_registers *general)
{
	struct stub_position position;
	struct loaded_file *loaded = task->space ? space_stub_position(task->space, general, &position) : NULL;
	if (!loaded)
		return false;
	if (position.is_unknown)
		return step_out_of_body(tracer, task, &position, info);
	bool has_hit = is_pending(task, &position), is_sent = !is_fault(info);
	task->steps_out = task->owes_hit = false;
	bool is_programs_fault = !is_sent && info->si_signo != SIGTRAP && position.mark && position.is_in_copy;
	bool can_go_out = !position.mark || (!position.mark->is_covered && (has_hit || position.progress == HIT_NONE));
	if (position.progress == HIT_ASKED && task->source)
		SHARED_PUT(task->source->ring.block->is_asking, false);
	if (is_programs_fault)
		report_at_original(tracer, task, loaded, &position, info, *pc_of(tracer, general));
	if (is_programs_fault || (can_go_out && (is_sent || task->is_postponing || !position.mark))) {
		*general = position.general;
		task_set_registers(tracer, task, general);
		return false;
	}
	if (!position.is_in_copy)
		move_past_hit(tracer, task, loaded, &position);
	if (is_sent)
		signal_postpone(task, info);
	else if (!task->is_postponing && position.progress != HIT_NONE && !position.is_in_copy)
		absorb_fault(tracer, task, info);
	if (!has_hit || do_hit(tracer, task, loaded, &position))
		task_resume(tracer, task, 0);
	return true;
}
