#include "arch/x86/stub/logged.h"

#include "value/capture/guard.h"
#include "value/capture/strings.h"

#define DAMAGED UNREACHABLE("the program has written over its record")

static const uint8_t *bytes_at(const struct stub_hit *hit, int offset)
{
	return (const uint8_t *)hit->record + offset;
}

static struct copied_bytes copied_of(const struct stub_hit *hit, step_id id)
{
	struct copied_bytes copied;
	memcpy(&copied, bytes_at(hit, hit->site->homes[id].word_at), sizeof(copied));
	return copied;
}

static bool has_failed(const struct stub_hit *hit, step_id id)
{
	int status_at = hit->site->homes[id].status_at;
	return status_at && *bytes_at(hit, status_at) != STUB_KNOWN;
}

static void list_reads(const struct stub_hit *hit, struct arena *arena, struct copied_bytes log)
{
	const char *bytes = log.at % sizeof(uint64_t) ? NULL : stub_copied(hit->record, log);
	for (size_t at = 0; bytes && at + sizeof(struct stub_read) <= log.size;) {
		const struct stub_read *read = (const struct stub_read *)(bytes + at);
		at += sizeof(*read) + rounded_up(read->size, sizeof(uint64_t));
		if (at <= log.size)
			PUSH(arena, &hit->called->reads, read);
	}
}

static void list_called_reads(const struct stub_hit *hit, struct arena *arena)
{
	const struct capture *capture = hit->site->capture;
	hit->called->is_listed = true;
	for (step_id id = 1; id <= capture->last; id++)
		if (capture->steps[id].kind == STEP_CALL && capture->steps[id].call.callee->kind != SUBCAPTURE_SEARCH &&
		    !has_failed(hit, id) &&
		    (id < hit->site->last_stop || stub_outcome(hit->record, hit->site) == SITE_WHOLE))
			list_reads(hit, arena, copied_of(hit, id));
}

/* The recorder asks in much the stub's order, so the search spreads from where the last one ended. */
static struct string_bytes find_called_read(const struct stub_hit *hit, struct arena *arena, uint64_t address,
                                            size_t wanted)
{
	struct called_reads *called = hit->called;
	if (!called->is_listed)
		list_called_reads(hit, arena);
	for (size_t tries = 0; tries < 2 * called->reads.count; tries++) {
		size_t at = tries % 2 ? called->next - 1 - tries / 2 : called->next + tries / 2;
		const struct stub_read *read = at < called->reads.count ? called->reads.items[at] : NULL;
		if (read && read->address == address && read->wanted == wanted) {
			called->next = at + 1;
			return (struct string_bytes){ (const char *)(read + 1), read->size, &reason_fault };
		}
	}
	return (struct string_bytes){ "", 0, UNREACHABLE("it changed while it was being read") };
}

/* For a step of the site itself. */
static struct string_bytes own_bytes(const struct stub_hit *hit, const struct step *step, step_id id)
{
	if (has_failed(hit, id))
		return (struct string_bytes){ "", 0, &reason_fault };
	if (step->kind == STEP_LOAD)
		return (struct string_bytes){ (const char *)bytes_at(hit, hit->site->homes[id].word_at),
			                      step->load.size, NULL };
	const char *bytes = stub_copied(hit->record, copied_of(hit, id));
	return (struct string_bytes){ bytes ? bytes : "", bytes ? copied_of(hit, id).size : 0, DAMAGED };
}

static bool may_be_patched(const struct stub_hit *hit, uint64_t address, size_t size)
{
	for (size_t i = 0; i < hit->patched_count; i++)
		if (address + size - hit->patched[i].start < hit->patched[i].size + size)
			return true;
	return false;
}

static void read_memory(const struct stub_hit *hit, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct step *step = &run->capture->steps[id];
	const struct access *access = step_access(step);
	uint64_t address,
		wanted = step->kind == STEP_COPY ? string_wanted(run, &step->copy.bounds, result) : access->size;
	if (!wanted || (result->reason = capture_base(run, access, &address)))
		return;
	address += (uint64_t)access->offset;
	struct string_bytes bytes =
		run->depth ? find_called_read(hit, run->scratch, address, wanted) : own_bytes(hit, step, id);
	if (bytes.size && may_be_patched(hit, address, bytes.size)) {
		char *restored =
			memcpy(arena_alloc(run->scratch, bytes.size + sizeof(uint64_t)), bytes.data, bytes.size);
		hit->restore(hit, address, restored, bytes.size);
		bytes = (struct string_bytes){ restored, bytes.size, UNREACHABLE("a probe's jump is in those bytes") };
	}
	if (step->kind == STEP_COPY)
		string_settle(run, &step->copy.bounds, bytes, result);
	else if (bytes.size == wanted) /* there is a whole word, which is quicker to read */
		result->word = low_bits(read_number(bytes.data, 8), 8 * (unsigned)wanted);
	else
		result->reason = bytes.why_no_more;
}

static bool has_word(const struct capture_run *run, const struct step *step)
{
	return !run->depth && (step->kind != STEP_CALL || step->call.callee->kind == SUBCAPTURE_SEARCH);
}

static void read_step(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct stub_hit *hit = CONTAINER_OF(reader, const struct stub_hit, reader);
	const struct step *step = &run->capture->steps[id];
	if (!run->depth && id > hit->site->last_stop && stub_outcome(hit->record, hit->site) != SITE_WHOLE)
		result->reason = DAMAGED;
	else if (step->kind == STEP_ADDRESS)
		result->word = step->constant + hit->bias;
	else if (step_guard(step) && (result->reason = guard_why_skipped(run, step)))
		return;
	else if (step_access(step))
		read_memory(hit, run, id, result);
	else if (has_word(run, step))
		result->word = read_number(bytes_at(hit, hit->site->homes[id].word_at), 8);
}

const struct reader stub_hit_reader = { read_step };
