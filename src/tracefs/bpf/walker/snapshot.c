#include "tracefs/bpf/walker/snapshot.h"

#include "value/capture/strings.h"

struct wanted {
	uint64_t address, size;
	bool ends_at_nul;
};

static const struct logged_read *read_at(const struct hit_record *record, uint32_t at)
{
	return (const struct logged_read *)((const char *)record + at);
}

static void list_reads(struct snapshot *snapshot, struct arena *arena, const struct hit_record *record)
{
	for (uint32_t at = record->last_read; at; at = read_at(record, at)->previous)
		snapshot->count++;
	snapshot->reads = ARENA_ARRAY(arena, const struct logged_read *, snapshot->count + 1);
	size_t index = snapshot->count;
	for (uint32_t at = record->last_read; at; at = read_at(record, at)->previous)
		snapshot->reads[--index] = read_at(record, at);
}

/* Whether the read has the bytes, or has tried for them and failed. */
static bool answers(const struct logged_read *read, struct wanted wanted, struct string_bytes *bytes)
{
	uint64_t skipped = wanted.address - read->address, had = read->size ? read->size : read->wanted;
	if (skipped >= had)
		return false;
	*bytes = (struct string_bytes){ (const char *)(read + 1) + (read->size ? skipped : 0),
		                        read->size ? MIN(had - skipped, wanted.size) : 0, &reason_fault };
	return had - skipped >= wanted.size || (wanted.ends_at_nul && memchr(bytes->data, 0, bytes->size));
}

/* The recorder asks in much the walker's order, so the search starts where the last one ended. */
static struct string_bytes find(struct snapshot *snapshot, struct wanted wanted)
{
	struct string_bytes bytes;
	for (size_t distance = 0; distance < snapshot->next || snapshot->next + distance < snapshot->count;
	     distance++) {
		size_t later = snapshot->next + distance;
		if (later < snapshot->count && answers(snapshot->reads[later], wanted, &bytes)) {
			snapshot->next = later + 1;
			return bytes;
		}
		if (distance < snapshot->next &&
		    answers(snapshot->reads[snapshot->next - 1 - distance], wanted, &bytes))
			return bytes;
	}
	return (struct string_bytes){ "", 0, NOT_LOGGED };
}

void snapshot_read(struct snapshot *snapshot, const struct hit_record *record, const struct capture_run *run,
                   const struct step *step, struct logged *result)
{
	const struct access *access = step_access(step);
	bool is_string = step->kind == STEP_COPY;
	struct wanted wanted = { .size = is_string ? string_wanted(run, &step->copy.bounds, result) : access->size,
		                 .ends_at_nul = is_string && !step->copy.bounds.length };
	if (!wanted.size || (result->reason = capture_base(run, access, &wanted.address)))
		return;
	wanted.address += (uint64_t)access->offset;
	if (!snapshot->reads)
		list_reads(snapshot, run->scratch, record);
	struct string_bytes bytes = find(snapshot, wanted);
	if (is_string)
		string_settle(run, &step->copy.bounds, bytes, result);
	else if (bytes.size)
		result->word = read_number(bytes.data, bytes.size);
	else
		result->reason = bytes.why_no_more;
}
