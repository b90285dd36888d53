#include "arch/x86/stub/logged.h"

#include "value/capture/guard.h"
#include "value/capture/strings.h"

#define DAMAGED UNREACHABLE("the program has written over its record")

static const uint8_t *bytes_at(const struct stub_hit *hit, int offset)
{
	return (const uint8_t *)hit->record + offset;
}

/* Why the stub has no bytes for a load or a copy, or NULL. */
static const struct reason *check_access(const struct stub_hit *hit, const struct capture_run *run, step_id id,
                                         uint64_t *address)
{
	const struct access *access = step_access(&run->capture->steps[id]);
	const struct stub_home *home = &hit->site->homes[id];
	const struct reason *reason = capture_base(run, access, address);
	*address += (uint64_t)access->offset;
	if (reason)
		return reason;
	return home->status_at && *bytes_at(hit, home->status_at) != STUB_KNOWN ? &reason_fault : NULL;
}

static bool may_be_patched(const struct stub_hit *hit, uint64_t address, size_t size)
{
	for (size_t i = 0; i < hit->patched_count; i++)
		if (address + size - hit->patched[i].start < hit->patched[i].size + size)
			return true;
	return false;
}

static void read_load(const struct stub_hit *hit, const struct capture_run *run, step_id id, struct logged *result)
{
	uint64_t address, size = run->capture->steps[id].load.size;
	result->reason = check_access(hit, run, id, &address);
	if (result->reason)
		return;
	result->word = read_number(bytes_at(hit, hit->site->homes[id].word_at), 8);
	if (may_be_patched(hit, address, size))
		hit->restore(hit, address, &result->word, size);
}

static void read_string(const struct stub_hit *hit, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct string_bounds *bounds = &run->capture->steps[id].copy.bounds;
	struct copied_bytes copied;
	uint64_t address;
	if (!string_wanted(run, bounds, result) || (result->reason = check_access(hit, run, id, &address)))
		return;
	memcpy(&copied, bytes_at(hit, hit->site->homes[id].word_at), sizeof(copied));
	struct string_bytes bytes = { stub_copied(hit->record, copied), copied.size, DAMAGED };
	if (!bytes.data) {
		result->reason = DAMAGED;
		return;
	}
	if (may_be_patched(hit, address, bytes.size)) {
		char *restored = arena_copy(run->scratch, bytes.data, bytes.size);
		hit->restore(hit, address, restored, bytes.size);
		bytes = (struct string_bytes){ restored, bytes.size, UNREACHABLE("a probe's jump is in those bytes") };
	}
	string_settle(run, bounds, bytes, result);
}

static void read_step(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct stub_hit *hit = CONTAINER_OF(reader, const struct stub_hit, reader);
	const struct step *step = &run->capture->steps[id];
	if (id > hit->site->last_stop && stub_outcome(hit->record, hit->site) != SITE_WHOLE)
		result->reason = DAMAGED;
	else if (step->kind == STEP_REGISTER || step->kind == STEP_TLS)
		result->word = read_number(bytes_at(hit, hit->site->homes[id].word_at), 8);
	else if (step->kind == STEP_ADDRESS)
		result->word = step->constant + hit->bias;
	else if ((result->reason = guard_why_skipped(run, step)))
		return;
	else if (step->kind == STEP_LOAD)
		read_load(hit, run, id, result);
	else if (step->kind == STEP_COPY)
		read_string(hit, run, id, result);
	else
		result->reason = DAMAGED; /* the stub asks at a call */
}

const struct reader stub_hit_reader = { read_step };
