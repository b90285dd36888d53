#include "record/inferior/near_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "record/inferior/inject.h"

enum { LOWEST_ADDRESS = 0x10000, MAP_ATTEMPTS = 8 };

/* Below the code if possible. Above it, it keeps away from what may grow: a heap upwards, the stack downwards. */
static uint64_t find_gap(const maps_lines *lines, uint64_t code, uint64_t size, uint64_t reach)
{
	uint64_t start = LOWEST_ADDRESS, below = 0, above = 0;
	FOR_EACH(line, lines) {
		uint64_t end = MIN(line->mapping.start, (code + reach) / page_bytes() * page_bytes());
		bool fits = end >= start + size;
		if (fits && end <= code && code - end < reach)
			below = end - size;
		else if (fits && start > code && !same_text(line->path, "[stack]"))
			above = end - size;
		else if (fits && start > code && !above)
			above = start;
		start = MAX(start, line->mapping.end);
	}
	return below ? below : above;
}

/* Another thread, or an earlier call, may have taken the gap since the lines were read. */
int64_t map_code_near(struct tracer *tracer, struct task *task, const maps_lines *lines, uint64_t code, uint64_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	maps_lines latest = *lines;
	int64_t result = -EEXIST;
	size = rounded_up(size, page_bytes());
	for (int attempt = 0; attempt < MAP_ATTEMPTS && result == -EEXIST; attempt++) {
		if (attempt)
			error_free(maps_read(&arena, task->pid, &latest));
		uint64_t gap = find_gap(&latest, code, size, tracer->live->detour_reach);
		if (!gap && !tracer->live->has_far_detours)
			return -ENOSPC;
		struct system_call call = {
			.number = SYS_mmap,
			.arguments = { gap, size, PROT_READ | PROT_EXEC,
			               MAP_PRIVATE | MAP_ANONYMOUS | (gap ? MAP_FIXED_NOREPLACE : 0), UINT64_MAX }
		};
		result = task_call(tracer, task, call);
	}
	return result;
}

void unmap_in(struct tracer *tracer, struct task *task, uint64_t address, uint64_t size)
{
	task_call(tracer, task, (struct system_call){ .number = SYS_munmap, .arguments = { address, size } });
}
