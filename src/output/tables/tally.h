/* Counts by key, in bounded memory. A zeroed tally is empty and has no bound. */
#pragma once

#include <uthash.h>

#include "base/arena.h"

struct tally_row {
	UT_hash_handle hh;
	uint64_t count;
	size_t length;
	char key[]; /* with a NUL after it */
};

struct tally {
	struct tally_row *rows;
	struct arena arena;
	size_t row_count, bytes;
	size_t byte_limit; /* past it, new keys count as `other`; the rows that exist stay exact */
	size_t extra_size; /* zeroed bytes that each row has for its owner; a multiple of their alignment */
	uint64_t total, other;
};

enum { TALLY_BYTE_LIMIT = 32 << 20, REASON_BYTE_LIMIT = 64 << 10 };

/* Returns the key's row, or NULL if there was no room for it. */
const struct tally_row *tally_add(struct tally *tally, const void *key, size_t length, uint64_t count);
/* All row_count rows, for the caller to free. `compare` gets pointers to pointers to rows. */
const struct tally_row **tally_sorted(const struct tally *tally, int (*compare)(const void *, const void *));
/* Keys in byte order, except that a shorter run of digits comes before a longer one. */
int tally_by_key(const void *left, const void *right);
int tally_by_count(const void *left, const void *right);
void tally_free(struct tally *tally);

static inline void *tally_extra(const struct tally *tally, const struct tally_row *row)
{
	return (char *)row - tally->extra_size;
}
