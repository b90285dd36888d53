#include "record/process/perf_map_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root_path.h"

/* Its /tmp, by a path of ours; NULL if it has none, or has gone. */
static const char *tmp_of(struct arena *arena, pid_t pid)
{
	const char *path = "/tmp";
	struct error *error = root_path_resolve(arena, proc_path(arena, proc_living_thread(pid), "root"), &path);
	error_free(error);
	return error ? NULL : path;
}

static bool is_our_tmp(const char *path)
{
	struct stat its, ours;
	return stat(path, &its) == 0 && stat("/tmp", &ours) == 0 && file_is_same(&its, &ours);
}

struct perf_map_owner perf_map_owner_of(pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct perf_map_owner owner = { .pid = pid };
	if (proc_identity(pid, &owner.identity)) {
		const char *tmp = tmp_of(&arena, pid);
		owner.has_our_tmp = tmp ? is_our_tmp(tmp) : owner.identity.own_pid == pid;
	} else {
		owner.has_our_tmp = proc_identity(getpid(), &owner.identity);
		owner.identity.own_pid = pid;
	}
	return owner;
}

/* Why the file is not believed, or NULL. */
static const char *objection_to(const struct stat *status, const struct proc_identity *identity)
{
	enum { CLOCK_TICKS_NS = 30 * 1000 * 1000 };
	if (!S_ISREG(status->st_mode))
		return S_ISLNK(status->st_mode) ? "is a symbolic link" : "is not a regular file";
	if (status->st_uid != 0 && status->st_uid != identity->user)
		return "belongs to neither the process's user nor root";
	if (status->st_nlink > 1)
		return "has other hard links";
	if (modified_at(status) + CLOCK_TICKS_NS < identity->started_at)
		return "is older than the process";
	return NULL;
}

static struct error *refuse(const struct perf_map_owner *owner, const char *objection)
{
	return error_hint(error_new("/tmp/perf-%d.map %s, so the generated code of process %d gets no names from it",
	                            owner->identity.own_pid, objection, owner->pid),
	                  "remove it, and have the process write its own");
}

struct error *perf_map_open(const struct perf_map_owner *owner, int *fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *tmp = owner->has_our_tmp ? "/tmp" : tmp_of(&arena, owner->pid);
	*fd = -1;
	if (!tmp)
		return NULL;
	/* O_PATH opens nothing, so a FIFO or a device is not touched, and the file that is checked is the one that is
	 * read. */
	const char *path = arena_printf(&arena, "%s/perf-%d.map", tmp, owner->identity.own_pid);
	AUTO_CLOSE int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (handle < 0 && errno == ENOENT)
		return NULL;
	if (handle >= 0 && fstat(handle, &status) == 0) {
		const char *objection = objection_to(&status, &owner->identity);
		if (objection)
			return refuse(owner, objection);
		*fd = open(arena_printf(&arena, "/proc/self/fd/%d", handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	return *fd >= 0 ? NULL : error_errno(errno, "generated code gets no names, as %s cannot be read", path);
}
