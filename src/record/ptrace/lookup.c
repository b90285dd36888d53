#include "record/ptrace/lookup.h"

const struct breakpoint *space_breakpoint_at(const struct space *space, uint64_t address, struct loaded_file **loaded)
{
	FOR_EACH(each, &space->loaded_files) {
		const struct traced_file *file = each->file;
		size_t count = each->detours ? COUNT_UP_TO(&file->breakpoints, address - each->bias) : 0;
		if (count && file->breakpoints.items[count - 1].address == address - each->bias &&
		    breakpoint_traps(each, &file->breakpoints.items[count - 1])) {
			*loaded = each;
			return &file->breakpoints.items[count - 1];
		}
	}
	return NULL;
}

const struct detour_point *space_detour_at(const struct tracer *tracer, const struct space *space, uint64_t pc,
                                           struct detour *detour)
{
	FOR_EACH(loaded, &space->loaded_files) {
		uint64_t index = (pc - loaded->detours) / DETOUR_SIZE;
		if (!loaded->detours || index >= loaded->file->breakpoints.count)
			continue;
		const struct breakpoint *breakpoint = &loaded->file->breakpoints.items[index];
		uint64_t start = detour_address(loaded, breakpoint);
		tracer->live->make_detour(breakpoint->bytes, breakpoint->length, loaded->bias + breakpoint->address,
		                          start, detour);
		for (unsigned i = 0; i < detour->point_count; i++)
			if (start + detour->points[i].offset == pc)
				return &detour->points[i];
	}
	return NULL;
}

void detour_abandon(const struct tracer *tracer, const struct detour_point *point, struct thread_registers *general)
{
	*pc_of(tracer, general) = point->pc;
	*tracer->live->general(general, tracer->arch->sp) += point->pushed;
}

bool leave_engines_code(const struct tracer *tracer, const struct task *task, struct thread_registers *general)
{
	struct detour detour;
	const struct detour_point *point = space_detour_at(tracer, task->space, *pc_of(tracer, general), &detour);
	if (point)
		detour_abandon(tracer, point, general);
	return point || (jumps_of(tracer) && jumps_of(tracer)->leave_stub(task, general));
}
