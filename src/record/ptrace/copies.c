/* A program that copies a function to run it elsewhere, as hooks and some virtual machines do, copies our breakpoint.
 */
#include "dwarf/routine.h"
#include "record/ptrace/tracer.h"

enum { BYTES_BEFORE = 8, BYTES_AFTER = 16, FEWEST_BYTES = 4 };

/* Of its neighbours' breakpoints, the copy may have some and not others. */
static bool has_same_code(const struct space *space, const struct placement *placement, uint64_t linked,
                          uint64_t address, size_t size)
{
	uint8_t in_file[BYTES_BEFORE + BYTES_AFTER], in_memory[sizeof(in_file)], copy[sizeof(in_file)];
	if (!space_read(space, address, copy, size) || !space_read(space, placement->bias + linked, in_memory, size) ||
	    !image_read(placement->file->image, linked, in_file, size))
		return false;
	for (size_t i = 0; i < size; i++)
		if (copy[i] != in_file[i] && copy[i] != in_memory[i])
			return false;
	return true;
}

/* The code around the two must be the same, as far as it is the function's. */
static bool is_copy(const struct space *space, const struct placement *placement, const struct breakpoint *breakpoint,
                    uint64_t address)
{
	if (!breakpoint->site_count)
		return false;
	FOR_EACH(range, &breakpoint->sites[0]->routine->self.ranges) {
		if (breakpoint->address < range->start || breakpoint->address >= range->end)
			continue;
		size_t before = MIN(breakpoint->address - range->start, BYTES_BEFORE);
		size_t size = before + MIN(range->end - breakpoint->address, BYTES_AFTER);
		return size >= FEWEST_BYTES &&
		       has_same_code(space, placement, breakpoint->address - before, address - before, size);
	}
	return false;
}

/* Two functions may differ in nothing but the byte that the breakpoints hide. Then it is not known, and NULL. */
static const struct breakpoint *find_original(const struct tracer *tracer, const struct space *space, uint64_t address)
{
	const struct breakpoint *found = NULL;
	FOR_EACH(placement, &space->placements) {
		FOR_EACH(breakpoint, &placement->file->breakpoints) {
			if (!placement->detours || !is_copy(space, placement, breakpoint, address))
				continue;
			if (found && memcmp(found->bytes, breakpoint->bytes, tracer->live->breakpoint_size) != 0)
				return NULL;
			found = breakpoint;
		}
	}
	return found;
}

bool copied_breakpoint_remove(struct tracer *tracer, struct task *task, struct register_set *general)
{
	uint64_t address = *pc_of(tracer, general) - tracer->live->trap_advance;
	uint8_t bytes[MAX_BREAKPOINT_SIZE];
	size_t size = tracer->live->breakpoint_size;
	/* Another thread may have been here first. */
	bool is_removed = address_list_has(&tracer->removed_copies, address) &&
	                  space_read(task->space, address, bytes, size) &&
	                  memcmp(bytes, tracer->live->breakpoint, size) != 0;
	if (!is_removed) {
		const struct breakpoint *original = find_original(tracer, task->space, address);
		if (!original || !space_write(task->space, address, original->bytes, size))
			return false;
		if (!address_list_has(&tracer->removed_copies, address))
			PUSH(&tracer->arena, &tracer->removed_copies, address);
		session_note(tracer->engine.session,
		             "the program runs a copy of probed code in %s, which had the breakpoint too; "
		             "that is taken out, and hits in the copy are missing",
		             site_image(original->sites[0])->path);
	}
	*pc_of(tracer, general) = address;
	task_set_registers(tracer, task, general);
	task_resume(tracer, task, 0);
	return true;
}
