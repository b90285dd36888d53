#include "tracefs/bpf/body/log_layout.h"

#include "tracefs/bpf/body/blocks.h"
#include "tracefs/bpf/body/operations.h"
#include "tracefs/bpf/body/texts.h"
#include "tracefs/bpf/machine/kernel_structs.h"
#include "tracefs/bpf/machine/shared.h"
#include "value/capture/subcapture.h"

/* An instruction's offset has 16 bits. */
enum { MOST_FIXED_SIZE = 28 << 10, MOST_STRING_ROOM = 1 << 20, PAGE = 4096 };

/* About how many instructions each kind of step takes. MOST_BODY_WEIGHT leaves a wide margin. */
enum { SITE_WEIGHT = 40, WORD_WEIGHT = 8, LOAD_WEIGHT = 24, BLOCK_WEIGHT = 80, STRING_WEIGHT = 70, PAGE_WEIGHT = 32 };
enum { TEST_WEIGHT = 6, SKIP_WEIGHT = 2, CUT_BLOCK_WEIGHT = 24, CALL_WEIGHT = 12, ARGUMENT_WEIGHT = 4 };
/* The verifier goes through the walker again for each search, and has only so much patience for one program. */
enum { SEARCH_WEIGHT = 500 };

#define NO_ROOM UNREACHABLE("the kernel fetches only so much in one hit; ask for less")

struct placer {
	struct arena *arena;
	const struct site *site;
	const struct capture *capture;
	struct log_layout *layout;
	struct site_log log;
	bool *is_beyond; /* by step: BPF has its word at no hit */
};

static bool reads_memory(const struct step *step)
{
	return step_access(step) || step->kind == STEP_CALL;
}

static bool is_search(const struct step *step)
{
	return step->kind == STEP_CALL && step->call.callee->kind == SUBCAPTURE_SEARCH;
}

static bool has_word(const struct placer *placer, step_id id)
{
	return !placer->is_beyond[id] && !step_is_text(&placer->capture->steps[id]);
}

static const struct reason *cannot_read(const struct placer *placer, const char *what)
{
	return reason_printf(placer->arena, REASON_UNREACHABLE, "the kernel's probes cannot read %s%s", what,
	                     site_image(placer->site)->kind == IMAGE_PROGRAM ? "; --engine ptrace can" : "");
}

static const struct reason *check_register(const struct placer *placer, const struct step *step)
{
	const struct arch *arch = site_image(placer->site)->arch;
	const struct register_info *info = arch_register(arch, step->reg.number);
	if (step->reg.number == REGISTER_CURRENT_TASK || step->reg.number == REGISTER_EVENT_RECORD)
		return NULL;
	if (step->reg.number == arch->thread_pointer)
		return arch->kernel.thread_pointer ? NULL : cannot_read(placer, "a thread-local variable");
	if (!step->reg.word && saved_register_index(arch, step->reg.number) >= 0)
		return NULL;
	return cannot_read(placer, arena_printf(placer->arena, "%%%s", info ? info->name : "?"));
}

/* If the address is beyond BPF because of a register, that is the reason to give; the recorder finds it by itself. */
static const struct reason *check_access(const struct placer *placer, const struct step *step, step_gaps gaps)
{
	for (size_t i = 0; step_operand(step, i); i++)
		if (!has_word(placer, step_operand(step, i)))
			return gaps[step_operand(step, i)]
			               ? gaps[step_operand(step, i)]
			               : cannot_read(placer, "memory at an address that is computed so");
	return NULL;
}

static const struct reason *why_unreadable(const struct placer *placer, const struct step *step, step_gaps gaps)
{
	switch (step->kind) {
	case STEP_REGISTER:
		return check_register(placer, step);
	case STEP_TLS:
		return cannot_read(placer, "this thread-local variable");
	case STEP_ADDRESS:
		return site_image(placer->site)->kind == IMAGE_MODULE
		               ? UNREACHABLE("the addresses of a module's data are not known")
		               : NULL;
	case STEP_LOAD:
	case STEP_COPY:
	case STEP_CALL:
		return check_access(placer, step, gaps);
	default:
		return NULL;
	}
}

static bool can_compute(const struct placer *placer, const struct step *step)
{
	const struct step *steps = placer->capture->steps;
	switch (step->kind) {
	case STEP_OPERATION:
		if (operation_takes_text(step->binary.operation))
			return texts_can_compare(steps, step) && !placer->is_beyond[step->binary.left] &&
			       !placer->is_beyond[step->binary.right];
		return operation_is_compiled(step) && has_word(placer, step->binary.left) &&
		       has_word(placer, step->binary.right);
	case STEP_SELECT:
		return !step_is_text(&steps[step->select.then]) && !step_is_text(&steps[step->select.otherwise]) &&
		       !step_is_text(&steps[step->select.condition]);
	case STEP_CONTEXT:
		return step->item != CONTEXT_DURATION && step->item != CONTEXT_WITHIN;
	case STEP_SAVED_WORD:
		return placer->site->saved_words && placer->capture->frame;
	case STEP_SAVED_VALUE:
	case STEP_SPELL:
		return false;
	default:
		return true;
	}
}

static void find_what_is_beyond(struct placer *placer)
{
	AUTO_FREE const struct reason **gaps = xalloc((placer->capture->last + 1) * sizeof(const struct reason *));
	for (step_id id = 1; id <= placer->capture->last; id++) {
		const struct step *step = &placer->capture->steps[id];
		struct step_home *home = &placer->log.homes[id];
		gaps[id] = placer->log.unreadable[id] = why_unreadable(placer, step, gaps);
		placer->is_beyond[id] = gaps[id] || !can_compute(placer, step);
		home->rests_on_saved = step->kind == STEP_SAVED_WORD;
		for (size_t i = 0; step_operand(step, i); i++) {
			home->rests_on_saved |= placer->log.homes[step_operand(step, i)].rests_on_saved;
			gaps[id] = gaps[id] ? gaps[id] : gaps[step_operand(step, i)];
		}
	}
}

static void need(struct placer *placer, step_id id);

static void run(struct placer *placer, step_id id)
{
	const struct step *step = &placer->capture->steps[id];
	if (id == NO_STEP || placer->is_beyond[id] || placer->log.homes[id].is_run)
		return;
	placer->log.homes[id].is_run = true;
	for (size_t i = 0; step_operand(step, i); i++)
		need(placer, step_operand(step, i));
	for (const struct guard *test = step_guard(step); test; test = test->outer)
		if (has_word(placer, test->step))
			need(placer, test->step);
	if (step->kind == STEP_SAVED_WORD) {
		need(placer, placer->capture->frame);
		need(placer, placer->capture->stack);
	}
}

static void need(struct placer *placer, step_id id)
{
	placer->log.homes[id].is_needed = true;
	run(placer, id);
}

/* BPF's copy of a saved word may be stale, so no hit is dropped for it. */
static bool can_be_judged(const struct placer *placer, step_id condition)
{
	return has_word(placer, condition) && !placer->log.homes[condition].rests_on_saved;
}

static void choose_steps(struct placer *placer)
{
	const struct capture *capture = placer->capture;
	for (step_id id = 1; id <= capture->last; id++) {
		const struct step *step = &capture->steps[id];
		bool is_stop = step->kind == STEP_STOP_UNLESS;
		bool is_read = reads_memory(step) && !(step_guard(step) && step_guard(step)->kind == GUARD_NEVER);
		if (step->kind == STEP_REGISTER || is_read || (is_stop && can_be_judged(placer, step->condition)))
			run(placer, id);
		if (is_stop && id > capture->last_key)
			placer->log.condition_stop = id;
	}
	if (!placer->log.keeps_words)
		return;
	need(placer, capture->frame);
	need(placer, capture->stack);
	for (size_t i = 0; i < capture->saved_word_count; i++)
		need(placer, capture->saved_words[i]);
}

static int take_bytes(struct log_layout *layout, bool is_logged, size_t size)
{
	size = (size + 7) / 8 * 8;
	if (!is_logged) {
		layout->work_size += size;
		return -(int)layout->work_size;
	}
	layout->fixed_size += size;
	return (int)(sizeof(struct hit_record) + layout->fixed_size - size);
}

static int take_status(struct log_layout *layout, bool is_logged)
{
	int *next = &layout->free_statuses[is_logged];
	if (*next % 8 == 0)
		*next = take_bytes(layout, is_logged, 8);
	return (*next)++;
}

static size_t guard_weight(const struct guard *guard)
{
	return guard ? TEST_WEIGHT + (guard->outer ? guard_weight(guard->outer) : SKIP_WEIGHT) : 0;
}

static size_t block_weight(const struct load_block *block)
{
	if (block->bytes_at)
		return 0;
	return BLOCK_WEIGHT + guard_weight(block->access.guard) + (block->more_elements ? CUT_BLOCK_WEIGHT : 0);
}

static size_t weight_of(const struct placer *placer, const struct step *step)
{
	switch (step->kind) {
	case STEP_COPY:
		return STRING_WEIGHT + PAGE_WEIGHT * (string_extent(&step->copy.bounds) / PAGE + 2);
	case STEP_CALL:
		return (is_search(step) ? SEARCH_WEIGHT : CALL_WEIGHT) + ARGUMENT_WEIGHT * step->call.count;
	case STEP_OPERATION:
		return operation_takes_text(step->binary.operation) ? texts_weight(placer->capture->steps, step)
		                                                    : operation_weight(step);
	case STEP_LOAD:
	case STEP_SELECT:
	case STEP_SAVED_WORD:
	case STEP_STOP_UNLESS:
		return LOAD_WEIGHT + (step->kind == STEP_LOAD ? 0 : WORD_WEIGHT);
	default:
		return WORD_WEIGHT;
	}
}

static bool take_room(struct placer *placer, const struct step *step, const struct step_home *home)
{
	struct log_layout *layout = placer->layout;
	size_t weight =
		home->block ? block_weight(home->block) : weight_of(placer, step) + guard_weight(step_guard(step));
	size_t string = step->kind == STEP_COPY ? string_extent(&step->copy.bounds) + 1 : 0;
	bool takes_bytes = !home->block || !home->block->bytes_at;
	if (layout->weight + weight > MOST_BODY_WEIGHT || layout->string_room + string > MOST_STRING_ROOM ||
	    (takes_bytes && MAX(layout->fixed_size, layout->work_size) > MOST_FIXED_SIZE)) {
		layout->is_full = true;
		return false;
	}
	layout->weight += weight;
	layout->string_room += string;
	layout->longest_string = MAX(layout->longest_string, string);
	return true;
}

static bool has_status(const struct placer *placer, const struct step *step)
{
	bool has = reads_memory(step) || step->kind == STEP_SAVED_WORD ||
	           (step->kind == STEP_OPERATION && !operation_is_total(step));
	for (size_t i = 0; step_operand(step, i); i++) {
		const struct step_home *operand = &placer->log.homes[step_operand(step, i)];
		has |= operand->status_at || operand->fixed_status;
	}
	return has;
}

static void settle_block(struct log_layout *layout, struct load_block *block)
{
	if (block->bytes_at)
		return;
	block->readable_at = take_bytes(layout, true, sizeof(struct logged_block));
	block->bytes_at = take_bytes(layout, true, block->access.size);
	if (block->more_elements)
		block->size_at = take_bytes(layout, false, 8);
}

static void settle(struct placer *placer, const struct step *step, struct step_home *home)
{
	struct log_layout *layout = placer->layout;
	bool is_logged = step->kind == STEP_REGISTER || step->kind == STEP_SAVED_WORD || reads_memory(step);
	if (step->kind == STEP_MISSING)
		home->fixed_status = STATUS_UNAVAILABLE;
	if (step->kind == STEP_MISSING || step->kind == STEP_CONSTANT || step->kind == STEP_TEXT ||
	    step->kind == STEP_STOP_UNLESS)
		return;
	layout->walks |= step->kind == STEP_CALL;
	if (step->kind == STEP_CALL && !is_search(step))
		return;
	home->word_at = take_bytes(layout, is_logged, step->kind == STEP_CONTEXT ? COMPARED_COMM_SIZE : 8);
	if (has_status(placer, step))
		home->status_at = take_status(layout, is_logged);
	if (step->kind == STEP_COPY && home->is_needed) {
		home->length_at = take_bytes(layout, false, 8);
		home->length_status_at = take_status(layout, false);
	}
}

static void give_homes(struct placer *placer, struct load_block *const *blocks)
{
	for (step_id id = 1; id <= placer->capture->last; id++) {
		const struct step *step = &placer->capture->steps[id];
		struct step_home *home = &placer->log.homes[id];
		home->block = blocks[id];
		if (home->is_run && !take_room(placer, step, home)) {
			home->is_run = false;
			placer->log.unreadable[id] = step->kind == STEP_REGISTER || reads_memory(step) ? NO_ROOM : NULL;
		}
		if (!home->is_run)
			home->fixed_status = STATUS_UNDECIDED;
		else if (blocks[id])
			settle_block(placer->layout, blocks[id]);
		else
			settle(placer, step, home);
	}
}

static struct placer chosen_steps(struct arena *arena, const struct site *site, bool keeps_words)
{
	size_t count = site->capture->last + 1;
	struct placer placer = { arena, site, site->capture, .is_beyond = ARENA_ARRAY(arena, bool, count) };
	placer.log = (struct site_log){ ARENA_ARRAY(arena, struct step_home, count),
		                        ARENA_ARRAY(arena, const struct reason *, count), .keeps_words = keeps_words };
	find_what_is_beyond(&placer);
	choose_steps(&placer);
	return placer;
}

struct site_log log_layout_add(struct arena *arena, struct log_layout *layout, const struct site *site,
                               bool keeps_words)
{
	struct placer placer = chosen_steps(arena, site, keeps_words);
	placer.layout = layout;
	layout->weight += SITE_WEIGHT * (1 + (keeps_words ? site->capture->saved_word_count : 0));
	placer.log.outcome_at = take_status(layout, true);
	AUTO_FREE struct load_block **blocks = blocks_find(arena, site->capture, placer.log.homes);
	give_homes(&placer, blocks);
	layout->is_full |= layout->weight > MOST_BODY_WEIGHT;
	return placer.log;
}

bool site_needs_saved_words(const struct site *site)
{
	if (!site->saved_words)
		return false;
	AUTO_ARENA struct arena arena = { 0 };
	struct placer placer = chosen_steps(&arena, site, false);
	for (step_id id = 1; id <= site->capture->last; id++)
		if (site->capture->steps[id].kind == STEP_SAVED_WORD && placer.log.homes[id].is_run)
			return true;
	return false;
}
