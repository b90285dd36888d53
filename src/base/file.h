/* Whole files. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* Both append to `out`, and fail with EFBIG past `limit` bytes. */
struct error *file_read(const char *path, size_t limit, struct buf *out);
struct error *file_read_descriptor(int fd, const char *name, size_t limit, struct buf *out);
/* The number that a file of /proc or /sys starts with. */
long file_read_number(const char *path, long if_missing);
/* Readers see the old contents or the new, never a part. */
struct error *file_replace(const char *path, const char *bytes, size_t size, unsigned mode);
bool file_is_regular(const char *path);
const char *file_directory(struct arena *arena, const char *path);
/* Absolute and without links; the path itself if it cannot be resolved. */
const char *file_real_path(struct arena *arena, const char *path);
/* Lets this process have as many open files as it may, and returns that number. */
uint64_t file_raise_limit(void);

static inline bool file_is_same(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}
