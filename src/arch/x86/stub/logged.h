/* The reader of a stub's record. The program could have written anything there, so no offset in it is trusted. */
#pragma once

#include "arch/x86/stub/layout.h"
#include "value/capture/run.h"

struct patched_range {
	uint64_t start, size;
};

/* What a site's calls have read, listed on first use. */
struct called_reads {
	VEC(const struct stub_read *) reads;
	size_t next;
	bool is_listed;
};

struct stub_hit {
	struct reader reader;
	const struct stub_record *record; /* of at least the layout's fixed size */
	const struct stub_site *site;
	uint64_t bias;
	struct called_reads *called; /* it starts zeroed for each site */
	/* The stub may have read patched code in these; `restore` puts the program's own bytes back. */
	const struct patched_range *patched;
	size_t patched_count;
	void (*restore)(const struct stub_hit *hit, uint64_t address, void *bytes, size_t size);
};

extern const struct reader stub_hit_reader;

static inline enum site_outcome stub_outcome(const struct stub_record *record, const struct stub_site *site)
{
	return site->outcome_at ? ((const uint8_t *)record)[site->outcome_at] : SITE_WHOLE;
}

/* NULL if they are not all within the record. */
static inline const char *stub_copied(const struct stub_record *record, struct copied_bytes bytes)
{
	return (uint64_t)bytes.at + bytes.size <= record->size ? (const char *)record + bytes.at : NULL;
}
