#include "tracefs/bpf/body/logged_hit.h"

#include "value/capture/strings.h"
#include "value/capture/subcapture.h"

#define NOT_COMPUTED UNREACHABLE("the kernel's probes could not compute its address")
#define ENTRY_FORGOTTEN UNREACHABLE("the kernel's probes had lost track of the call's entry")

static const uint8_t *bytes_at(const struct logged_hit *hit, size_t offset)
{
	return (const uint8_t *)hit->record + offset;
}

static unsigned status_of(const struct logged_hit *hit, const struct step_home *home)
{
	return home->status_at ? *bytes_at(hit, (size_t)home->status_at) : home->fixed_status;
}

static uint64_t word_of(const struct logged_hit *hit, const struct step_home *home)
{
	return read_number(bytes_at(hit, (size_t)home->word_at), 8);
}

static bool saved_words_agree(const struct logged_hit *hit, const struct capture_run *run, step_id before)
{
	for (step_id id = 1; id < before; id++) {
		const struct step_home *home = &hit->log->homes[id];
		if (run->capture->steps[id].kind == STEP_SAVED_WORD && home->is_run && !run->log[id].reason &&
		    (status_of(hit, home) != STATUS_KNOWN || word_of(hit, home) != run->log[id].word))
			return false;
	}
	return true;
}

/* Why BPF did not read at the address that the recorder has, or NULL. */
static const struct reason *check_access(const struct logged_hit *hit, const struct capture_run *run, step_id id)
{
	const struct step_home *home = &hit->log->homes[id];
	uint64_t base;
	const struct reason *reason = capture_base(run, step_access(&run->capture->steps[id]), &base);
	if (reason)
		return reason;
	if (home->rests_on_saved && !saved_words_agree(hit, run, id))
		return ENTRY_FORGOTTEN;
	return status_of(hit, home) & STATUS_UNDECIDED ? NOT_COMPUTED : NULL;
}

static const struct reason *read_in_block(const struct logged_hit *hit, const struct load_block *block,
                                          const struct access *load, uint64_t *word)
{
	struct logged_block readable;
	memcpy(&readable, bytes_at(hit, (size_t)block->readable_at), sizeof(readable));
	uint64_t distance = (uint64_t)load->offset - (uint64_t)block->access.offset;
	*word = read_number(bytes_at(hit, (size_t)block->bytes_at + distance), load->size);
	if (readable.from == NO_BLOCK_ADDRESS)
		return NOT_COMPUTED;
	return readable.from <= distance && distance + load->size <= readable.to ? NULL : &reason_fault;
}

static const struct reason *read_load(const struct logged_hit *hit, const struct capture_run *run, step_id id,
                                      uint64_t *word)
{
	const struct step_home *home = &hit->log->homes[id];
	const struct reason *reason = check_access(hit, run, id);
	if (reason)
		return reason;
	if (home->block) {
		reason = read_in_block(hit, home->block, &run->capture->steps[id].load, word);
		/* A stale length may have cut the block short. */
		bool may_be_cut = reason && home->block->size_at &&
		                  hit->log->homes[home->block->access.guard->step].rests_on_saved;
		return may_be_cut && !saved_words_agree(hit, run, id) ? ENTRY_FORGOTTEN : reason;
	}
	*word = word_of(hit, home);
	return status_of(hit, home) == STATUS_KNOWN ? NULL : &reason_fault;
}

static void read_string(const struct logged_hit *hit, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct string_bounds *bounds = &run->capture->steps[id].copy.bounds;
	size_t wanted = string_wanted(run, bounds, result);
	if (!wanted)
		return;
	result->reason = check_access(hit, run, id);
	if (result->reason)
		return;
	struct logged_string string;
	memcpy(&string, bytes_at(hit, (size_t)hit->log->homes[id].word_at), sizeof(string));
	string_settle(run, bounds,
	              (struct string_bytes){ (const char *)bytes_at(hit, string.at), MIN(string.size, wanted),
	                                     &reason_fault },
	              result);
}

static const struct reason *read_search(const struct logged_hit *hit, const struct capture_run *run, step_id id,
                                        uint64_t *word)
{
	const struct step_home *home = &hit->log->homes[id];
	if (home->rests_on_saved && !saved_words_agree(hit, run, id))
		return ENTRY_FORGOTTEN;
	*word = word_of(hit, home);
	if (status_of(hit, home) & STATUS_UNDECIDED)
		return NOT_LOGGED;
	return status_of(hit, home) == STATUS_KNOWN ? NULL : &reason_fault;
}

static void read_step(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct logged_hit *hit = CONTAINER_OF(reader, const struct logged_hit, reader);
	const struct step *step = &run->capture->steps[id];
	result->reason = guard_why_skipped(run, step);
	if (result->reason)
		return;
	if (run->depth && step_access(step))
		snapshot_read(hit->snapshot, hit->record, run, step, result);
	else if (run->depth)
		result->word = step->kind == STEP_ADDRESS ? step->constant + hit->record->bias : 0;
	else if (hit->log->unreadable[id])
		result->reason = hit->log->unreadable[id];
	else if (id > hit->log->condition_stop && logged_outcome(hit->record, hit->log) != OUTCOME_WHOLE)
		result->reason = &reason_unreachable;
	else if (step->kind == STEP_ADDRESS)
		result->word = step->constant + hit->record->bias;
	else if (step->kind == STEP_COPY)
		read_string(hit, run, id, result);
	else if (step->kind == STEP_LOAD)
		result->reason = read_load(hit, run, id, &result->word);
	else if (step->kind != STEP_CALL)
		result->word = word_of(hit, &hit->log->homes[id]);
	else if (step->call.callee->kind == SUBCAPTURE_SEARCH)
		result->reason = read_search(hit, run, id, &result->word);
}

const struct reader logged_hit_reader = { read_step };
