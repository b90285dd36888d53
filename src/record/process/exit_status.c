#include "record/process/exit_status.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "image/kernel/kernel.h"

/* A run may follow thousands of processes, and its events need the descriptors more. */
enum { MOST_WATCHED = 64 };

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
struct process_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};

enum { INFO_HAS_EXIT = 1 << 3 };
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

void exit_status_watch(struct processes *processes, struct process *process)
{
	if (process->is_watched || processes->is_live || processes->watched == MOST_WATCHED)
		return;
	process->is_watched = true;
	process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	processes->watched++;
}

static int status_by_pidfd(const struct process *process)
{
	struct process_info info = { .mask = INFO_HAS_EXIT };
	bool is_told =
		process->is_watched && ioctl(process->pidfd, GET_PROCESS_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT;
	return is_told ? info.exit_status : -1;
}

int exit_status_of(const struct process *process)
{
	if (process->has_exit_status)
		return process->exit_status;
	/* In this order, as the parent may take it at any moment. */
	int unclaimed = proc_exit_status(process->pid), claimed = status_by_pidfd(process);
	if (claimed >= 0)
		return claimed;
	return unclaimed || (geteuid() == 0 && kernel_is_at_least(5, 17)) ? unclaimed : -1;
}
