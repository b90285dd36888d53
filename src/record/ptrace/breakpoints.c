#include "record/ptrace/breakpoints.h"

#include <errno.h>
#include <unistd.h>

#include "image/changes.h"
#include "image/loader/loaded.h"
#include "record/inferior/memory.h"
#include "record/inferior/near_memory.h"

static uint64_t detours_size(const struct loaded_file *loaded)
{
	return loaded->file->breakpoints.count * DETOUR_SIZE;
}

static bool is_unused(const struct image *image, uint64_t start, uint64_t end)
{
	FOR_EACH(segment, &image->segments)
		if (segment->address < end && start < segment->address + segment->memory_size)
			return false;
	return true;
}

static bool make_detour(const struct tracer *tracer, const struct loaded_file *loaded,
                        const struct breakpoint *breakpoint, struct detour *detour)
{
	return tracer->live->make_detour(breakpoint->bytes, breakpoint->length, loaded->bias + breakpoint->address,
	                                 detour_address(loaded, breakpoint), detour);
}

static bool needs_own_memory(const struct tracer *tracer, const struct loaded_file *loaded)
{
	struct detour detour;
	FOR_EACH(breakpoint, &loaded->file->breakpoints)
		if (make_detour(tracer, loaded, breakpoint, &detour) && detour.needs_own_memory)
			return true;
	return false;
}

/* The rest of the code's last page is executable and unused, and taking it needs no help from the process. */
static uint64_t find_padding(const struct loaded_file *loaded)
{
	const struct image *image = loaded->file->image;
	FOR_EACH(segment, &image->segments) {
		uint64_t end = segment->address + segment->memory_size, start = rounded_up(end, DETOUR_SIZE);
		uint64_t page_end = rounded_up(end, page_bytes());
		if (segment->executable && !segment->writable && segment->file_size == segment->memory_size &&
		    start + detours_size(loaded) <= page_end && is_unused(image, end, page_end))
			return loaded->bias + start;
	}
	return 0;
}

static const char *map_detours(struct tracer *tracer, struct task *task, const maps_lines *lines,
                               struct loaded_file *loaded)
{
	int64_t result = map_code_near(tracer, task, lines, loaded->bias + loaded->file->breakpoints.items[0].address,
	                               detours_size(loaded));
	if (result == -ENOSPC)
		return "there is no free memory near its code; use --engine kernel";
	if (result < 0)
		return "the process may not map the memory that its probes need, as under a seccomp filter of its own; "
		       "use fewer probes, or --engine kernel";
	loaded->detours = (uint64_t)result;
	loaded->has_own_memory = true;
	return NULL;
}

void detours_unmap(struct tracer *tracer, struct task *task, const struct loaded_file *loaded)
{
	if (loaded->has_own_memory)
		unmap_in(tracer, task, loaded->detours, detours_size(loaded));
	if (loaded->stubs)
		jumps_of(tracer)->unmap_stubs(tracer, task, loaded);
}

static bool has_breakpoint(const struct tracer *tracer, const struct space *space, uint64_t address)
{
	uint8_t bytes[MAX_BREAKPOINT_SIZE];
	return space_read(space, address, bytes, tracer->live->breakpoint_size) &&
	       memcmp(bytes, tracer->live->breakpoint, tracer->live->breakpoint_size) == 0;
}

/* Once a library is unloaded, its addresses may hold anything, such as what looks like a breakpoint. */
bool loaded_file_is_there(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded)
{
	struct image *image = loaded->file->image;
	if (image_has_header_in(image, space->memory, loaded->bias) ||
	    (loaded->stubs && jumps_of(tracer)->has_a_jump_in_place(space, loaded)))
		return true;
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		uint64_t address = loaded->bias + breakpoint->address;
		if (has_breakpoint(tracer, space, address) &&
		    (image_has_code_in(image, space->memory, breakpoint->address, address) ||
		     image_is_overwritten(image)))
			return true;
	}
	return false;
}

static void change_semaphores(const struct space *space, uint64_t bias, const struct breakpoint *breakpoint, int change)
{
	for (size_t i = 0; i < breakpoint->sites.count; i++) {
		uint64_t address = breakpoint->sites.items[i]->semaphore;
		uint16_t count;
		if (address && space_read(space, bias + address, &count, sizeof(count)) && count + change >= 0) {
			count += change;
			space_write(space, bias + address, &count, sizeof(count));
		}
	}
}

void breakpoints_lift(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded)
{
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		uint64_t address = loaded->bias + breakpoint->address;
		if (breakpoint_traps(loaded, breakpoint) && has_breakpoint(tracer, space, address)) {
			space_write(space, address, breakpoint->bytes, tracer->live->breakpoint_size);
			change_semaphores(space, loaded->bias, breakpoint, -1);
		}
	}
}

/* Past the end of the file, a page has zeros. */
static void restore_padding(const struct space *space, const struct loaded_file *loaded)
{
	const struct image *image = loaded->file->image;
	uint64_t linked = loaded->detours - loaded->bias, offset;
	uint64_t last_code = linked - 1;
	AUTO_FREE uint8_t *bytes = xalloc(detours_size(loaded));
	while (!image_segment_at(image, last_code) && linked - last_code < DETOUR_SIZE)
		last_code--;
	struct error *error = image_file_offset(image, last_code, &offset);
	if (!error && pread(image->fd, bytes, detours_size(loaded), (off_t)(offset + linked - last_code)) >= 0)
		space_write(space, loaded->detours, bytes, detours_size(loaded));
	error_free(error);
}

void breakpoints_lift_with_detours(const struct tracer *tracer, const struct space *space,
                                   const struct loaded_file *loaded)
{
	breakpoints_lift(tracer, space, loaded);
	if (loaded->stubs)
		jumps_of(tracer)->unpatch(space, loaded);
	FOR_EACH(breakpoint, &loaded->file->breakpoints)
		if (breakpoint_has_jump(loaded, breakpoint))
			change_semaphores(space, loaded->bias, breakpoint, -1);
	if (!loaded->has_own_memory)
		restore_padding(space, loaded);
}

static bool is_as_in_file(const struct space *space, uint64_t bias, const struct breakpoint *breakpoint)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	return space_read(space, bias + breakpoint->address, bytes, breakpoint->length) &&
	       memcmp(bytes, breakpoint->bytes, breakpoint->length) == 0;
}

static const char *find_difference(const struct space *space, const struct loaded_file *loaded)
{
	if (!image_is_same_build_in(loaded->file->image, space->memory, loaded->bias))
		return "the process runs another build than the file holds now, as after a copy-up in an overlay; "
		       "restart it";
	FOR_EACH(breakpoint, &loaded->file->breakpoints)
		if (breakpoint_is_needed(breakpoint) && !is_as_in_file(space, loaded->bias, breakpoint))
			return "its code in memory differs from the file; end any other tracer that has probes there, "
			       "or if one with jumps was killed, use --engine jump";
	return NULL;
}

void detour_check(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                  const struct breakpoint *breakpoint)
{
	struct detour detour;
	uint8_t bytes[DETOUR_SIZE];
	uint64_t address = detour_address(loaded, breakpoint);
	if (!loaded->has_own_memory && space_read(space, address, bytes, sizeof(bytes)) &&
	    make_detour(tracer, loaded, breakpoint, &detour) && memcmp(bytes, detour.bytes, sizeof(bytes)) != 0)
		space_write(space, address, detour.bytes, sizeof(bytes));
}

static bool breakpoint_write(const struct tracer *tracer, const struct space *space, const struct loaded_file *loaded,
                             const struct breakpoint *breakpoint)
{
	return space_write(space, loaded->bias + breakpoint->address, tracer->live->breakpoint,
	                   tracer->live->breakpoint_size);
}

size_t breakpoints_mend(const struct tracer *tracer, const struct space *space, struct loaded_file *loaded)
{
	size_t count = 0;
	if (loaded->stubs)
		jumps_of(tracer)->find_lost_jumps(space, loaded);
	FOR_EACH(breakpoint, &loaded->file->breakpoints)
		if (breakpoint_traps(loaded, breakpoint) && is_as_in_file(space, loaded->bias, breakpoint))
			count += breakpoint_write(tracer, space, loaded, breakpoint);
	return count;
}

static const char *write_detours(const struct tracer *tracer, const struct space *space,
                                 const struct loaded_file *loaded)
{
	AUTO_BUF struct buf code = { 0 };
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		struct detour detour;
		if (!make_detour(tracer, loaded, breakpoint, &detour))
			return "a probed instruction cannot be run from elsewhere; use --engine kernel";
		buf_add(&code, detour.bytes, DETOUR_SIZE);
	}
	return space_write(space, loaded->detours, code.data, code.length)
	               ? NULL
	               : "its code cannot be written through /proc; use --engine kernel";
}

const char *breakpoints_set(struct tracer *tracer, struct task *task, const maps_lines *lines,
                            struct loaded_file *loaded)
{
	const struct space *space = task->space;
	if (space->may_be_patched)
		breakpoints_lift(tracer, space, loaded);
	const char *problem = find_difference(space, loaded);
	if (problem)
		return problem;
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		const struct maps_line *line = maps_line_at(lines, loaded->bias + breakpoint->address);
		if (line && line->shared && line->inode)
			return "its code is mapped shared, so a breakpoint would reach other processes; map it "
			       "privately";
	}
	loaded->detours = loaded->file->is_twin ? 0 : find_padding(loaded);
	if (loaded->detours && needs_own_memory(tracer, loaded))
		loaded->detours = 0;
	problem = loaded->detours ? NULL : map_detours(tracer, task, lines, loaded);
	if (!problem)
		problem = write_detours(tracer, space, loaded);
	if (problem) {
		detours_unmap(tracer, task, loaded);
		loaded->detours = 0;
		loaded->has_own_memory = false;
		return problem;
	}
	if (jumps_of(tracer) && !tracer->is_leaving)
		jumps_of(tracer)->patch(tracer, task, lines, loaded);
	FOR_EACH(breakpoint, &loaded->file->breakpoints) {
		change_semaphores(space, loaded->bias, breakpoint, 1);
		if (breakpoint_traps(loaded, breakpoint))
			breakpoint_write(tracer, space, loaded, breakpoint);
	}
	return NULL;
}
