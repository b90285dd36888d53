#include "arch/x86/stub/layout.h"

#include "arch/x86/stub/operations.h"
#include "value/capture/guard.h"

struct placer {
	size_t record_size, work_size;
	size_t copied_size; /* the most that may follow the fixed part */
	int free_statuses[2];
	bool is_callee; /* so no step has a place of its own in the record */
};

static bool can_compute(const struct step *steps, const struct step *step)
{
	switch (step->kind) {
	case STEP_OPERATION:
		return stub_can_compute(steps, step);
	case STEP_SELECT:
		return !step_is_text(&steps[step->select.then]) && !step_is_text(&steps[step->select.otherwise]) &&
		       !step_is_text(&steps[step->select.condition]);
	case STEP_CONTEXT:
		return step->item == CONTEXT_PID || step->item == CONTEXT_TID;
	case STEP_SAVED_WORD:
	case STEP_SAVED_VALUE:
	case STEP_SPELL:
		return false;
	default:
		return true;
	}
}

static void run(const struct stub_site *site, step_id id)
{
	const struct step *steps = site->capture->steps, *step = &steps[id];
	if (id == NO_STEP || site->homes[id].is_run || !can_compute(steps, step))
		return;
	site->homes[id].is_run = true;
	for (size_t i = 0; step_operand(step, i); i++)
		run(site, step_operand(step, i));
	for (const struct guard *test = step_guard(step); test; test = test->outer)
		run(site, test->step);
}

static bool reads_program(const struct step *step)
{
	return step->kind == STEP_REGISTER || step->kind == STEP_TLS || step->kind == STEP_CALL || step_access(step);
}

static int take_bytes(struct placer *placer, bool in_record, size_t size)
{
	size_t *taken = in_record ? &placer->record_size : &placer->work_size;
	*taken += size;
	return in_record ? (int)(*taken - size) : -(int)*taken;
}

static int take_status(struct placer *placer, bool in_record)
{
	int *next = &placer->free_statuses[in_record];
	if (*next % 8 == 0)
		*next = take_bytes(placer, in_record, 8);
	return (*next)++;
}

static bool has_status(const struct placer *placer, const struct stub_site *site, const struct step *step)
{
	const struct step *steps = site->capture->steps;
	if (step->kind == STEP_LOAD && stub_load_is_sure(steps, step) && !placer->is_callee)
		return false;
	bool has = step_access(step) || step->kind == STEP_CALL || step->kind == STEP_PARAMETER ||
	           (step->kind == STEP_OPERATION && !stub_operation_is_total(step->binary.operation));
	for (size_t i = 0; step_operand(step, i); i++) {
		const struct stub_home *home = &site->homes[step_operand(step, i)];
		has |= home->status_at || home->fixed_status;
	}
	return has;
}

static void give_home(struct placer *placer, const struct stub_site *site, step_id id)
{
	const struct step *step = &site->capture->steps[id];
	struct stub_home *home = &site->homes[id];
	if (!home->is_run)
		home->fixed_status = STUB_UNDECIDED;
	else if (step->kind == STEP_MISSING)
		home->fixed_status = STUB_UNAVAILABLE;
	if (home->fixed_status || step->kind == STEP_CONSTANT || step->kind == STEP_ADDRESS ||
	    step->kind == STEP_TEXT || step->kind == STEP_STOP_UNLESS)
		return;
	bool is_logged = reads_program(step) && !placer->is_callee;
	home->word_at = take_bytes(placer, is_logged, 8);
	if (has_status(placer, site, step))
		home->status_at = take_status(placer, is_logged);
	if (step->kind == STEP_COPY)
		placer->copied_size += MIN(string_extent(&step->copy.bounds), LARGEST_RECORD) + 2 * sizeof(uint64_t);
}

static void lay_out_site(struct arena *arena, struct placer *placer, struct stub_site *site)
{
	const struct capture *capture = site->capture;
	site->homes = ARENA_ARRAY(arena, struct stub_home, capture->last + 1);
	for (step_id id = 1; id <= capture->last; id++) {
		const struct step *step = &capture->steps[id];
		if (reads_program(step) || step->kind == STEP_STOP_UNLESS)
			run(site, id);
		if (step->kind == STEP_STOP_UNLESS)
			site->last_stop = id;
	}
	for (size_t i = 0; placer->is_callee && i < capture->saved_word_count; i++)
		run(site, capture->saved_words[i]);
	for (step_id id = 1; id <= capture->last; id++)
		give_home(placer, site, id);
	if (site->last_stop && !placer->is_callee)
		site->outcome_at = take_status(placer, true);
}

void stub_lay_out(struct arena *arena, const struct stub_options *options, struct place_layout *layout)
{
	struct placer placer = { .record_size = sizeof(struct stub_record) };
	if (options->counts_in_order)
		layout->counts_at = take_bytes(&placer, true, sizeof(struct filtered_hits));
	for (size_t i = 0; i < layout->count; i++) {
		lay_out_site(arena, &placer, &layout->sites[i]);
		if (layout->sites[i].takes_stack && !layout->frame_at) {
			layout->frame_at = take_bytes(&placer, true, sizeof(struct copied_frame));
			placer.copied_size += options->stack_size + 2 * sizeof(uint64_t);
		}
	}
	/* A read that is logged takes its header, and up to two words more than it wants. */
	size_t kept = placer.copied_size + sizeof(struct stub_read) + 2 * sizeof(uint64_t);
	layout->fixed_size = placer.record_size;
	layout->work_size = placer.work_size;
	layout->log_limit = LARGEST_RECORD - MIN(kept, LARGEST_RECORD);
	layout->is_too_large =
		placer.record_size > layout->log_limit || placer.work_size + sizeof(struct call_frame) > WORK_SIZE;
}

size_t stub_lay_out_callee(struct arena *arena, struct stub_site *callee)
{
	struct placer placer = { .work_size = sizeof(struct call_frame), .is_callee = true };
	lay_out_site(arena, &placer, callee);
	return placer.work_size;
}
