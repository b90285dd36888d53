#include "record/process/exit_status.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "image/kernel/kernel.h"

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
struct process_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};

enum { INFO_HAS_EXIT = 1 << 3 };
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

static struct watched_exit *find(struct watched_exits *watched, int32_t pid)
{
	FOR_EACH(each, watched)
		if (each->pid == pid)
			return each;
	return NULL;
}

void exit_status_watch(struct watched_exits *watched, int32_t pid)
{
	if (watched->count < MOST_WATCHED_EXITS && !find(watched, pid))
		watched->items[watched->count++] = (struct watched_exit){ pid, (int)syscall(SYS_pidfd_open, pid, 0) };
}

static int status_by_pidfd(const struct watched_exit *watched)
{
	struct process_info info = { .mask = INFO_HAS_EXIT };
	bool is_told = watched && ioctl(watched->pidfd, GET_PROCESS_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT;
	return is_told ? info.exit_status : -1;
}

int exit_status_of(struct watched_exits *watched, int32_t pid)
{
	/* In this order, as the parent may take it at any moment. */
	int unclaimed = proc_exit_status(pid);
	int claimed = status_by_pidfd(find(watched, pid));
	if (claimed >= 0)
		return claimed;
	return unclaimed || (geteuid() == 0 && kernel_is_at_least(5, 17)) ? unclaimed : -1;
}

void exit_status_forget(struct watched_exits *watched, int32_t pid)
{
	struct watched_exit *found = find(watched, pid);
	if (!found)
		return;
	close_descriptor(&found->pidfd);
	*found = watched->items[--watched->count];
}

void exit_status_forget_all(struct watched_exits *watched)
{
	while (watched->count)
		exit_status_forget(watched, watched->items[0].pid);
}
