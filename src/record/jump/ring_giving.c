#include "record/jump/ring_giving.h"

#include "base/proc.h"
#include "record/inferior/inject.h"
#include "record/inferior/near_memory.h"
#include "record/jump/thread_names.h"

/* It may be a creator's, or an earlier tracer's. Any other is the program's own. */
static bool is_a_block(const struct space *space, uint64_t address)
{
	for (size_t i = 0; space->patched && i < space->patched->old_areas.count; i++)
		if (address - space->patched->old_areas.items[i].start < space->patched->old_areas.items[i].size)
			return true;
	return areas_have(address);
}

static void note_no_ring(struct tracer *tracer, const char *why)
{
	session_note(tracer->engine.session, "some threads have no ring, as %s: " AS_UNDER_PTRACE, why);
}

static void give_ring(struct tracer *tracer, struct task *task)
{
	const struct patched_space *patched = task->space->patched;
	struct thread_registers general;
	if (task->source || !task_get_registers(tracer, task, &general))
		return;
	uint64_t *base = stub_block_register(&general), before = *base;
	bool has_area = patched && patched->area && !patched->borrows_area && !tracer->is_leaving;
	if (before && !is_a_block(task->space, before)) {
		if (has_area)
			note_no_ring(tracer, "the program uses gs itself");
		return;
	}
	task->source = has_area ? recorder_add(&jump_engine_of(tracer)->recorder, task) : NULL;
	if (has_area && !task->source)
		note_no_ring(tracer, "their process has too many for its 'ulimit -v', or over 1024");
	*base = task->source ? area_address_of(patched->area, task->source->ring.block) : 0;
	if (*base != before)
		task_set_registers(tracer, task, &general);
	if (task->source) {
		task->source->thread_pointer = *tracer->live->general(&general, tracer->arch->thread_pointer);
		thread_names_read(tracer, task->source);
	}
}

/* A child of fork must not write to its parent's rings, nor believe its parent's readable pages. */
static void replace_inherited_area(struct tracer *tracer, struct task *task)
{
	struct patched_space *patched = task->space->patched;
	const char *problem;
	patched->needs_own_area = false;
	struct area *area = area_new(tracer, task, patched->area, &problem);
	if (!area) {
		if (proc_is_alive(task->pid))
			note_no_ring(tracer, problem);
		return;
	}
	area_release(patched->area);
	patched->area = area;
	patched->borrows_area = false;
}

void rings_give_to_thread(struct tracer *tracer, struct task *task)
{
	if (task->space->patched && task->space->patched->needs_own_area && !tracer->is_leaving)
		replace_inherited_area(tracer, task);
	give_ring(tracer, task);
}

void rings_take_back(struct tracer *tracer, struct task *task)
{
	struct patched_space *patched = task->space->patched;
	struct thread_registers general;
	if (task_get_registers(tracer, task, &general) && *stub_block_register(&general) &&
	    is_a_block(task->space, *stub_block_register(&general))) {
		*stub_block_register(&general) = 0;
		task_set_registers(tracer, task, &general);
	}
	/* A thread that has been let go may install a filter at any time, so the first to go does this. */
	if (patched && patched->area && !patched->is_unmapped && !patched->stays_mapped && task->is_held)
		unmap_in(tracer, task, patched->area->address, patched->area->size);
	if (patched)
		patched->is_unmapped |= task->is_held;
}

const char *rings_give_to_space(struct tracer *tracer, struct task *task)
{
	struct patched_space *patched = task->space->patched;
	const char *problem = NULL;
	if (patched->area)
		return NULL;
	patched->area = area_new(tracer, task, NULL, &problem);
	for (struct task *each = tracer->tasks; each && patched->area; each = each->hh.next) {
		if (each->space == task->space && task_has_own_filter(each))
			SHARED_PUT(patched->area->header->has_filter, true);
		if (each->space == task->space && !each->awaits_first_stop)
			give_ring(tracer, each);
	}
	return problem;
}
