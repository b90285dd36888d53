/*
 * Sorts any number of records in bounded memory. A few megabytes of them at a time are sorted, and written to a
 * temporary file as one batch; at the end the batches are merged. A short run never makes the file.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* A zeroed one with `compare` is empty. Records are aligned for uint64_t. */
struct spool {
	int (*compare)(const void *left, const void *right);
	struct buf held; /* each record after its size */
	size_t held_count;
	struct arena arena;
	number_list batch_ends; /* offsets in the file, which exists if there is one */
	int fd;
};

struct error *spool_add(struct spool *spool, const void *record, size_t size);
/* Gives each record to `take`, in order, until that fails. Nothing may be added afterwards. */
struct error *spool_drain(struct spool *spool, struct error *(*take)(void *context, const void *record), void *context);
void spool_free(struct spool *spool);
