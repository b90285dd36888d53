/* Finding a process's perf map. Anybody can make a file in /tmp, and probectl may be root, so it is checked first. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/proc.h"

struct perf_map_owner {
	pid_t pid;
	struct proc_identity identity;
	bool has_our_tmp; /* so its file can be found after it has gone */
};

/* One that has gone already is taken to have been like probectl itself. */
struct perf_map_owner perf_map_owner_of(pid_t pid);
/* Gives -1 if there is no such file. An error says why the one that is there is not read. */
struct error *perf_map_open(const struct perf_map_owner *owner, int *fd);

static inline uint64_t modified_at(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}
