#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct error *file_read_descriptor(int fd, const char *name, size_t limit, struct buf *out)
{
	enum { STEP = 1 << 16 };
	for (size_t total = 0; total <= limit;) {
		ssize_t got = read(fd, buf_reserve(out, STEP), STEP);
		if (got == 0)
			return NULL;
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_errno(errno, "cannot read %s", name);
		out->length += (size_t)got;
		total += (size_t)got;
	}
	return error_errno(EFBIG, "cannot read %s", name);
}

struct error *file_read(const char *path, size_t limit, struct buf *out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot read %s", path);
	return file_read_descriptor(fd, path, limit, out);
}

long file_read_number(const char *path, long if_missing)
{
	char text[32] = "", *end;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return if_missing;
	long number = strtol(text, &end, 0);
	return end == text ? if_missing : number;
}

struct error *file_replace(const char *path, const char *bytes, size_t size, unsigned mode)
{
	AUTO_FREE char *draft = xprintf("%s.new", path);
	AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
	if (fd < 0)
		return error_errno(errno, "cannot write %s", path);
	errno = ENOSPC; /* a short write sets none */
	if (write(fd, bytes, size) == (ssize_t)size && fchmod(fd, mode) == 0 && rename(draft, path) == 0)
		return NULL;
	struct error *error = error_errno(errno, "cannot write %s", path);
	unlink(draft);
	return error;
}

bool file_is_regular(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *file_directory(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');
	return !slash ? "." : slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

const char *file_real_path(struct arena *arena, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	/* /proc/PID/root reads as "/", though it may lead to another mount namespace's files. */
	struct stat given, resolved;
	bool is_same = real && stat(path, &given) == 0 && stat(real, &resolved) == 0 && file_is_same(&given, &resolved);
	return arena_strdup(arena, is_same ? real : path);
}

uint64_t file_raise_limit(void)
{
	struct rlimit files = { 0 };
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return files.rlim_max;
}
