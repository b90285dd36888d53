#include "output/pictures/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A live run stands still while a batch is sorted, so it is small. */
enum { BATCH_BYTES = 4 << 20, MERGE_BYTES = 16 << 20, LEAST_READ = 1 << 10, MOST_READ = 128 << 10 };

struct entry {
	uint64_t size; /* with this field and the padding */
	char record[];
};

/* /tmp is often in memory. */
static const char *temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");
	return chosen && *chosen ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static struct error *file_error(int code)
{
	return error_hint(error_errno(code, "cannot keep the records in a temporary file in %s", temporary_folder()),
	                  "set TMPDIR to a folder that has room for them");
}

static struct error *create_file(int *fd)
{
	AUTO_FREE char *path = xprintf("%s/probectl-XXXXXX", temporary_folder());
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return file_error(errno);
	unlink(path);
	return NULL;
}

static int compare_entries(const void *left, const void *right, void *spool)
{
	return ((struct spool *)spool)
	        ->compare((*(const struct entry *const *)left)->record, (*(const struct entry *const *)right)->record);
}

/* For the caller to free. */
static const struct entry **sort_held(struct spool *spool)
{
	const struct entry **entries = xalloc((spool->held_count + 1) * sizeof(*entries));
	for (size_t i = 0, at = 0; i < spool->held_count; at += entries[i++]->size)
		entries[i] = (const struct entry *)(spool->held.data + at);
	qsort_r(entries, spool->held_count, sizeof(*entries), compare_entries, spool);
	return entries;
}

static struct error *write_batch(struct spool *spool)
{
	AUTO_FREE const struct entry **entries = sort_held(spool);
	AUTO_BUF struct buf batch = { 0 };
	for (size_t i = 0; i < spool->held_count; i++)
		buf_add(&batch, entries[i], entries[i]->size);
	if (!spool->batch_ends.count)
		TRY(create_file(&spool->fd));
	uint64_t start = spool->batch_ends.count ? spool->batch_ends.items[spool->batch_ends.count - 1] : 0;
	PUSH(&spool->arena, &spool->batch_ends, start + batch.length);
	spool->held.length = spool->held_count = 0;
	for (size_t done = 0; done < batch.length;) {
		ssize_t written = write(spool->fd, batch.data + done, batch.length - done);
		if (written <= 0)
			return file_error(written ? errno : EIO);
		done += (size_t)written;
	}
	return NULL;
}

struct error *spool_add(struct spool *spool, const void *record, size_t size)
{
	static const char padding[sizeof(uint64_t)];
	struct entry entry = { sizeof(entry) + rounded_up(size, sizeof(padding)) };
	buf_add(&spool->held, &entry, sizeof(entry));
	buf_add(&spool->held, record, size);
	buf_add(&spool->held, padding, entry.size - sizeof(entry) - size);
	spool->held_count++;
	return spool->held.length >= BATCH_BYTES ? write_batch(spool) : NULL;
}

/* Reads one batch. */
struct cursor {
	uint64_t unread, end; /* offsets in the file */
	struct buf window;
	size_t at; /* of the current entry, in the window */
};

struct merge {
	struct spool *spool;
	size_t read_size;
	struct cursor *heap; /* the least entry first */
	size_t count;
};

static const struct entry *entry_at(const struct cursor *cursor)
{
	return (const struct entry *)(cursor->window.data + cursor->at);
}

static bool has_whole_entry(const struct cursor *cursor)
{
	size_t left = cursor->window.length - cursor->at;
	return left >= sizeof(struct entry) && left >= entry_at(cursor)->size;
}

/* Reads on until the current entry is whole, or the batch has ended. */
static struct error *fill(const struct merge *merge, struct cursor *cursor)
{
	struct buf *window = &cursor->window;
	while (!has_whole_entry(cursor) && cursor->unread < cursor->end) {
		window->length -= cursor->at;
		if (cursor->at)
			memmove(window->data, window->data + cursor->at, window->length);
		cursor->at = 0;
		size_t wanted = MIN(merge->read_size, cursor->end - cursor->unread);
		ssize_t size = pread(merge->spool->fd, buf_reserve(window, wanted), wanted, (off_t)cursor->unread);
		if (size <= 0)
			return file_error(size ? errno : EIO);
		window->length += (size_t)size;
		cursor->unread += (size_t)size;
	}
	return NULL;
}

static void swap_cursors(struct merge *merge, size_t one, size_t other)
{
	struct cursor kept = merge->heap[one];
	merge->heap[one] = merge->heap[other];
	merge->heap[other] = kept;
}

static bool comes_before(const struct merge *merge, size_t one, size_t other)
{
	return merge->spool->compare(entry_at(&merge->heap[one])->record, entry_at(&merge->heap[other])->record) < 0;
}

static void sift_down(struct merge *merge, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
		child += child + 1 < merge->count && comes_before(merge, child + 1, child);
		if (!comes_before(merge, child, at))
			return;
		swap_cursors(merge, at, child);
	}
}

static struct error *merge_batches(struct merge *merge, struct error *(*take)(void *, const void *), void *context)
{
	const uint64_t *ends = merge->spool->batch_ends.items;
	for (size_t i = 0; i < merge->count; i++) {
		merge->heap[i] = (struct cursor){ .unread = i ? ends[i - 1] : 0, .end = ends[i] };
		TRY(fill(merge, &merge->heap[i]));
	}
	for (size_t i = merge->count / 2; i-- > 0;)
		sift_down(merge, i);
	for (struct cursor *least = merge->heap; merge->count; sift_down(merge, 0)) {
		TRY(take(context, entry_at(least)->record));
		least->at += entry_at(least)->size;
		TRY(fill(merge, least));
		if (!has_whole_entry(least))
			swap_cursors(merge, 0, --merge->count);
	}
	return NULL;
}

struct error *spool_drain(struct spool *spool, struct error *(*take)(void *context, const void *record), void *context)
{
	if (!spool->batch_ends.count) {
		AUTO_FREE const struct entry **entries = sort_held(spool);
		for (size_t i = 0; i < spool->held_count; i++)
			TRY(take(context, entries[i]->record));
		return NULL;
	}
	if (spool->held_count)
		TRY(write_batch(spool));
	size_t batches = spool->batch_ends.count;
	struct merge merge = { .spool = spool,
		               .read_size = MAX(MIN(MERGE_BYTES / batches, MOST_READ), LEAST_READ),
		               .heap = ARENA_ARRAY(&spool->arena, struct cursor, batches),
		               .count = batches };
	struct error *error = merge_batches(&merge, take, context);
	for (size_t i = 0; i < batches; i++)
		buf_free(&merge.heap[i].window);
	return error;
}

void spool_free(struct spool *spool)
{
	if (spool->batch_ends.count)
		close(spool->fd);
	buf_free(&spool->held);
	arena_free(&spool->arena);
}
