#include "tracefs/lower/raw_hit.h"

#include "value/capture/strings.h"

/* The smallest. What holds for it holds for the larger page that it is in. */
enum { PAGE = 4096 };

/* The bytes of one field, and where the kernel took them from. */
struct fetched {
	uint64_t base, address;
	const uint8_t *bytes;
	size_t size;
	const struct canary *canary;
	bool is_in_chunk;
	unsigned lead; /* in a chunk, the bytes of its word that come before it */
};

static const uint8_t *bytes_of(const struct raw_hit *hit, struct field field)
{
	return hit->bytes + layout_offset(hit->layout, field);
}

static bool all_zero(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i])
			return false;
	return true;
}

static bool canary_saw_page(const struct raw_hit *hit, const struct fetched *fetched, uint64_t page)
{
	const struct canary *canary = fetched->canary;
	for (size_t i = 0; i < COUNT_OF(canary->fields); i++) {
		uint64_t start = fetched->base + (uint64_t)canary->offsets[i];
		uint64_t first_page = start / PAGE, last_page = (start + 7) / PAGE;
		uint64_t changed = read_number(bytes_of(hit, canary->fields[i]), 8) ^ CANARY_POISON;
		/* A load across two pages may fail half way, so then its last byte must have come. */
		bool has_come = first_page == last_page ? changed != 0 : changed >> 56 != 0;
		if (has_come && (first_page == page || last_page == page))
			return true;
	}
	return false;
}

/* A chunk is copied word by word, and in the kernel a word that straddles a missing page is lost whole. */
static const struct reason *judge_by_canary(const struct raw_hit *hit, const struct fetched *fetched, size_t needed)
{
	uint64_t first = fetched->address - fetched->lead, size = fetched->lead + needed;
	if (fetched->is_in_chunk)
		size = (size + 7) / 8 * 8;
	for (uint64_t at = 0; at < size; at += PAGE - (first + at) % PAGE)
		if (!canary_saw_page(hit, fetched, (first + at) / PAGE))
			return &reason_fault;
	return NULL;
}

/*
 * Whether the last byte that is needed shares its word with the next page, of which nothing has come. The mappings are
 * no help, since they do not tell of a page that has been unmapped.
 */
static bool may_be_cut_early(const struct fetched *fetched, size_t needed)
{
	size_t last = needed - 1, to_word_end = 8 - (fetched->lead + last) % 8;
	size_t to_page_end = PAGE - (fetched->address + last) % PAGE;
	return to_page_end < to_word_end && all_zero(fetched->bytes + last, MAX(to_word_end, fetched->size - last));
}

/* In a program, a word has zeros from its first missing byte on, which may come before these bytes do. */
static const struct reason *judge_by_zeros(const struct raw_hit *hit, const struct fetched *fetched, size_t needed)
{
	const struct reason *reason = NULL;
	if (fetched->address % PAGE < fetched->lead && all_zero(fetched->bytes - fetched->lead, 8))
		reason = hit->judge_zeros(hit, fetched->address - fetched->lead);
	for (size_t at = 0, in_page; at < needed && !reason; at += in_page) {
		uint64_t address = fetched->address + at;
		in_page = PAGE - address % PAGE;
		if (all_zero(fetched->bytes + at, MIN(in_page, fetched->size - at)))
			reason = hit->judge_zeros(hit, address);
	}
	if (!reason && needed && fetched->is_in_chunk && arch_of_host()->kernel.cuts_copies_early &&
	    may_be_cut_early(fetched, needed))
		reason = UNREACHABLE("a fetch may lose the last bytes of a page; BPF and --engine ptrace do not");
	return reason;
}

/* A load fails page by page. Returns a reason unless the first `needed` of the bytes are real. */
static const struct reason *judge(const struct raw_hit *hit, const struct fetched *fetched, size_t needed)
{
	return fetched->canary ? judge_by_canary(hit, fetched, needed) : judge_by_zeros(hit, fetched, needed);
}

static const struct reason *locate(const struct raw_hit *hit, const struct capture_run *run,
                                   const struct access *access, const struct fetch *fetch, struct fetched *fetched)
{
	*fetched =
		(struct fetched){ .bytes = bytes_of(hit, fetch->field), .size = access->size, .canary = fetch->canary };
	fetched->is_in_chunk = fetch->field.section == CHUNK_SECTION;
	fetched->lead = fetched->is_in_chunk ? fetch->field.offset % 8 : 0;
	const struct reason *reason = access->cannot_fault ? NULL : capture_base(run, access, &fetched->base);
	fetched->address = fetched->base + (uint64_t)access->offset;
	return reason;
}

static const struct reason *read_load(const struct raw_hit *hit, const struct capture_run *run,
                                      const struct access *load, const struct fetch *fetch, uint64_t *word)
{
	struct fetched fetched;
	const struct reason *reason = locate(hit, run, load, fetch, &fetched);
	*word = read_number(fetched.bytes, fetched.size);
	return reason || load->cannot_fault ? reason : judge(hit, &fetched, fetched.size);
}

static const struct reason *read_element(const struct raw_hit *hit, const struct capture_run *run,
                                         const struct access *load, const struct fetched_table *table, uint64_t *word)
{
	uint64_t base;
	const struct reason *reason = capture_base(run, load, &base);
	if (reason)
		return reason;
	uint64_t distance = base + (uint64_t)load->offset - hit->bias - table->address;
	if (distance % load->size || distance / load->size >= table->count)
		return table->outside;
	*word = read_number(bytes_of(hit, table->elements[distance / load->size]), load->size);
	return NULL;
}

static void read_string(const struct raw_hit *hit, const struct capture_run *run, const struct step *step,
                        const struct fetch *fetch, struct logged *result)
{
	struct string_bounds bounds = fields_bounds(hit->fields, step->copy.bounds);
	size_t wanted = string_wanted(run, &bounds, result);
	if (!wanted)
		return;
	struct fetched fetched;
	result->reason = locate(hit, run, &step->copy.access, fetch, &fetched);
	if (result->reason)
		return;
	fetched.size = wanted;
	size_t needed =
		string_settle(run, &bounds, (struct string_bytes){ (const char *)fetched.bytes, wanted, NULL }, result);
	if (!step->copy.access.cannot_fault)
		result->reason = judge(hit, &fetched, needed);
}

static void read_step(const struct reader *reader, const struct capture_run *run, step_id id, struct logged *result)
{
	const struct raw_hit *hit = CONTAINER_OF(reader, const struct raw_hit, reader);
	const struct step *step = &run->capture->steps[id];
	const struct fetch *fetch = &hit->site->fetches[id];
	if (fetch->kind == FETCH_UNUSED)
		result->reason = &reason_unreachable;
	else if (hit->site->unreadable[id])
		result->reason = hit->site->unreadable[id];
	else if (step->kind == STEP_ADDRESS)
		result->word = step->constant + hit->bias;
	else if (step->kind == STEP_COPY)
		read_string(hit, run, step, fetch, result);
	else if (fetch->kind == FETCH_TABLE)
		result->reason = read_element(hit, run, &step->load, fetch->table, &result->word);
	else if (step->kind == STEP_LOAD)
		result->reason = read_load(hit, run, &step->load, fetch, &result->word);
	else
		result->word = read_number(bytes_of(hit, fetch->field), 8);
}

const struct reader raw_hit_reader = { read_step };
