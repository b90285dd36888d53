/* An address space, and which of the traced files it has. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "record/ptrace/tracer.h"

struct space *space_new(void)
{
	struct space *space = xalloc(sizeof(*space));
	space->memory = -1;
	return space;
}

struct space *space_copy(const struct space *space)
{
	struct space *copy = space_new();
	copy->is_probed = space->is_probed;
	copy->system_call = space->system_call;
	FOR_EACH(placement, &space->placements)
		PUSH(&copy->arena, &copy->placements, *placement);
	return copy;
}

void space_release(struct space *space)
{
	if (--space->users)
		return;
	close_descriptor(&space->memory);
	arena_free(&space->arena);
	free(space);
}

bool space_open(struct space *space, pid_t tid)
{
	if (space->memory < 0) {
		AUTO_FREE char *path = xprintf("/proc/%d/mem", tid);
		space->memory = open(path, O_RDWR | O_CLOEXEC);
	}
	return space->memory >= 0;
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

const struct breakpoint *space_breakpoint_at(const struct space *space, uint64_t address, struct placement **placement)
{
	FOR_EACH(each, &space->placements) {
		const struct traced_file *file = each->file;
		size_t count = each->detours ? COUNT_UP_TO(&file->breakpoints, address - each->bias) : 0;
		if (count && file->breakpoints.items[count - 1].address == address - each->bias) {
			*placement = each;
			return &file->breakpoints.items[count - 1];
		}
	}
	return NULL;
}

const struct detour_point *space_detour_at(const struct tracer *tracer, const struct space *space, uint64_t pc,
                                           struct detour *detour)
{
	FOR_EACH(placement, &space->placements) {
		uint64_t index = (pc - placement->detours) / DETOUR_SIZE;
		if (!placement->detours || index >= placement->file->breakpoints.count)
			continue;
		const struct breakpoint *breakpoint = &placement->file->breakpoints.items[index];
		uint64_t start = placement_detour(placement, breakpoint);
		tracer->live->make_detour(breakpoint->bytes, breakpoint->length, placement->bias + breakpoint->address,
		                          start, detour);
		for (unsigned i = 0; i < detour->point_count; i++)
			if (start + detour->points[i].offset == pc)
				return &detour->points[i];
	}
	return NULL;
}

void detour_abandon(const struct tracer *tracer, const struct detour_point *point, struct register_set *general)
{
	*pc_of(tracer, general) = point->pc;
	*tracer->live->general(general, tracer->arch->sp) += point->pushed;
}

/* Inode numbers repeat across file systems, and the devices in the list of mappings cannot be relied on. */
static bool is_same_file(const struct task *task, const struct maps_line *line, const struct image *image)
{
	if (line->deleted || same_text(line->path, image->path))
		return true;
	AUTO_FREE char *path = xprintf("/proc/%d/root%s", task->tid, line->path);
	struct stat status;
	return stat(path, &status) == 0 && status.st_dev == image->status.st_dev;
}

/* The loader may be half way through it. */
static bool is_wholly_mapped(const maps_lines *lines, const struct image *image, uint64_t bias)
{
	FOR_EACH(segment, &image->segments) {
		uint64_t last = segment->file_size - 1, address = bias + segment->address + last;
		const struct maps_line *line = line_at(lines, address);
		if (segment->file_size &&
		    (!line || (line->inode && address - line->mapping.start + line->mapping.file_offset !=
		                                      segment->file_offset + last)))
			return false;
	}
	return true;
}

static void place(struct tracer *tracer, struct task *task, const maps_lines *lines, struct placement placement)
{
	struct space *space = task->space;
	FOR_EACH(known, &space->placements)
		if (known->file == placement.file && known->bias == placement.bias)
			return;
	if (!is_wholly_mapped(lines, placement.file->image, placement.bias))
		return;
	const char *problem = placement_set(tracer, task, lines, &placement);
	if (problem)
		tracer_note(tracer, "hits in %s will be missing%s: %s", placement.file->image->path,
		            placement.file->loader_state ? ", and in the libraries that it loads" : "", problem);
	PUSH(&space->arena, &space->placements, placement);
	space->changes++;
}

/* Code that a program has moved onto huge pages is no longer its file's, but has the breakpoints all the same. */
static void forget_unmapped(struct tracer *tracer, struct task *task, const maps_lines *lines)
{
	struct space *space = task->space;
	size_t kept = 0;
	FOR_EACH(placement, &space->placements) {
		if (placement->detours ? placement_is_set(tracer, space, placement)
		                       : is_wholly_mapped(lines, placement->file->image, placement->bias)) {
			space->placements.items[kept++] = *placement;
		} else {
			placement_free_memory(tracer, task, placement);
			space->changes++;
		}
	}
	space->placements.count = kept;
}

static void tell_session(const struct tracer *tracer, const struct task *task, const maps_lines *lines)
{
	struct processes *processes = &tracer->engine.session->processes;
	struct process *process = processes_thread(processes, task->pid, task->tid)->process;
	process->map.count = 0;
	process->map_is_stale = false;
	FOR_EACH(line, lines)
		processes_map(processes, process, line);
}

void space_refresh(struct tracer *tracer, struct task *task)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct space *space = task->space;
	maps_lines lines = { 0 };
	if (!space_open(space, task->tid) && errno != ESRCH && errno != ENOENT)
		tracer_note(tracer, "process %d is not probed, as its memory cannot be opened (%s); record as root",
		            task->pid, strerror(errno));
	error_free(maps_read(&arena, task->pid, &lines));
	if (space->memory < 0 || !lines.count)
		return;
	if (!tracer->is_leaving)
		tell_session(tracer, task, &lines);
	if (!space->is_probed)
		files_add_loader(tracer, task->tid, &lines);
	space->is_probed = true;
	forget_unmapped(tracer, task, &lines);
	FOR_EACH(line, &lines) {
		FOR_EACH(file, &tracer->files) {
			struct placement placement = { .file = *file };
			if ((*file)->breakpoints.count && line_maps_code(line, (*file)->image, &placement.bias) &&
			    is_same_file(task, line, (*file)->image))
				place(tracer, task, &lines, placement);
		}
	}
	space->may_have_breakpoints = false;
}

void space_restore(struct tracer *tracer, struct task *task)
{
	struct space *space = task->space;
	FOR_EACH(placement, &space->placements) {
		if (placement->detours && placement_is_set(tracer, space, placement))
			placement_lift(tracer, space, placement);
		placement_free_memory(tracer, task, placement);
	}
	space->placements.count = 0;
}
