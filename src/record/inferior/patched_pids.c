#include "record/inferior/patched_pids.h"

#include <sys/mman.h>

enum { MOST_PIDS = 1 << 22 };

struct shared {
	bool is_rescued, is_jumped, is_watched;
	pid_t lowest, highest; /* so that only the pages in use are read */
	uint8_t spaces[MOST_PIDS];
};

static struct shared *shared;

bool patched_pids_share(void)
{
	void *memory =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return false;
	shared = memory;
	return true;
}

void patched_pids_count(pid_t pid, int change)
{
	if (!shared || pid >= MOST_PIDS)
		return;
	shared->lowest = shared->lowest ? MIN(shared->lowest, pid) : pid;
	shared->highest = MAX(shared->highest, pid);
	shared->spaces[pid] += change;
}

pid_t patched_pids_next(pid_t pid)
{
	for (pid_t next = MAX(pid + 1, shared->lowest); next <= shared->highest; next++)
		if (shared->spaces[next])
			return next;
	return 0;
}

void patched_pids_set_rescued(void)
{
	shared->is_rescued = true;
}

bool patched_pids_are_rescued(void)
{
	return shared->is_rescued;
}

void patched_pids_set_jumped(void)
{
	shared->is_jumped = true;
}

bool patched_pids_are_jumped(void)
{
	return shared && shared->is_jumped;
}

void patched_pids_set_watched(void)
{
	shared->is_watched = true;
}

bool patched_pids_are_watched(void)
{
	return shared && shared->is_watched;
}
