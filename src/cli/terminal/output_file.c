#include "cli/terminal/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/terminal/diagnostics.h"

/* A file behind a descriptor is the shell's to make and to empty. */
static bool is_ours_to_empty(const struct output_file *file)
{
	return S_ISREG(file->status.st_mode) && !starts_with(file->path, "/dev/fd/") &&
	       !starts_with(file->path, "/dev/std") && !starts_with(file->path, "/proc/self/fd/");
}

static struct error *empty(void *context)
{
	struct output_file *file = context;
	file->is_new = false;
	if (!is_ours_to_empty(file))
		return NULL;
	if (file->becomes_private && fchmod(file->fd, 0600) != 0)
		note(&terminal_notes, "%s cannot be made private: %s", file->path, strerror(errno));
	return ftruncate(file->fd, 0) == 0 ? NULL : error_errno(errno, "cannot write %s", file->path);
}

struct error *output_file_open(struct output_file *file, const char *path, struct output_options *options)
{
	enum { FLAGS = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC };
	file->path = path;
	file->fd = open(path, FLAGS | O_EXCL, 0600);
	file->is_new = file->fd >= 0;
	if (!file->is_new)
		file->fd = open(path, FLAGS, 0600);
	if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
		return error_errno(errno, "cannot write %s", path);
	options->fd = file->fd;
	options->name = path;
	options->on_start = empty;
	options->start_context = file;
	return NULL;
}

bool output_file_is(const struct output_file *file, const struct stat *input)
{
	return S_ISREG(file->status.st_mode) && file_is_same(&file->status, input);
}

struct error *output_file_close(struct output_file *file, struct error *error)
{
	if (file->fd < 0)
		return error;
	if (file->is_new)
		unlink(file->path);
	return close(file->fd) == 0 || error ? error : error_errno(errno, "cannot write %s", file->path);
}
