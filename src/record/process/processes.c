#include "record/process/processes.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/proc.h"
#include "image/changes.h"

struct known_file {
	struct mapped_file file;
	UT_hash_handle hh;
};

struct process *processes_find(const struct processes *processes, int32_t pid)
{
	struct process *process;
	HASH_FIND_INT(processes->by_pid, &pid, process);
	return process;
}

static struct process *process_of(struct processes *processes, int32_t pid)
{
	struct process *process = processes_find(processes, pid);
	if (!process) {
		process = xalloc(sizeof(*process));
		process->pid = pid;
		process->map_is_stale = true;
		HASH_ADD_INT(processes->by_pid, pid, process);
	}
	return process;
}

struct thread *processes_find_thread(const struct processes *processes, int32_t tid)
{
	struct thread *thread = processes->latest;
	if (!thread || thread->tid != tid)
		HASH_FIND_INT(processes->by_tid, &tid, thread);
	return thread;
}

static struct thread *add_thread(struct processes *processes, int32_t pid, int32_t tid)
{
	struct thread *thread = xalloc(sizeof(*thread));
	*thread = (struct thread){ .tid = tid, .process = process_of(processes, pid) };
	thread->process->threads++;
	HASH_ADD_INT(processes->by_tid, tid, thread);
	return thread;
}

struct thread *processes_thread(struct processes *processes, int32_t pid, int32_t tid)
{
	struct thread *thread = processes_find_thread(processes, tid);
	if (thread && thread->process->pid == pid)
		return processes->latest = thread;
	if (thread) /* its exit was lost, and its id used again */
		processes_exit(processes, thread);
	thread = add_thread(processes, pid, tid);
	AUTO_CLOSE int comm_file = proc_open_comm(pid, tid);
	strcpy(thread->comm, "?");
	proc_read_comm(comm_file, thread->comm);
	return processes->latest = thread;
}

static struct mapped_file *file_of(struct processes *processes, const struct maps_line *line)
{
	if (!same_text(line->path, "[vdso]") && (line->path[0] != '/' || starts_with(line->path, "//") || !line->inode))
		return NULL;
	struct arena *arena = &processes->images->arena;
	AUTO_FREE char *key = xprintf("%" PRIu64 "%s", line->inode, line->path);
	struct known_file *known;
	HASH_FIND_STR(processes->files, key, known);
	if (!known) {
		const char *kept = arena_strdup(arena, key);
		known = ARENA_NEW(arena, struct known_file);
		known->file =
			(struct mapped_file){ .path = kept + strlen(key) - strlen(line->path), .inode = line->inode };
		HASH_ADD_KEYPTR(hh, processes->files, kept, strlen(kept), known);
	}
	return &known->file;
}

void processes_map(struct processes *processes, struct process *process, const struct maps_line *line)
{
	struct mapping mapping = line->mapping;
	mapping.mapped_at = mapping.mapped_at ? mapping.mapped_at : realtime_ns();
	mapping.file = mapping.executable ? file_of(processes, line) : NULL;
	if (mapping.file && mapping.file->image)
		image_changed_file(mapping.file->image); /* it may be a new build, under the old inode */
	if (processes->on_map)
		processes->on_map(processes, process, line);
	address_map_add(&process->map, mapping);
	process->has_just_executed = false;
}

static void read_map(struct processes *processes, struct process *process)
{
	AUTO_ARENA struct arena arena = { 0 };
	maps_lines lines = { 0 };
	error_free(maps_read(&arena, process->pid, &lines));
	process->map.count = 0;
	process->map_is_stale = false;
	FOR_EACH(line, &lines)
		processes_map(processes, process, line);
}

void processes_snapshot(struct processes *processes, int32_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list tids = proc_threads(&arena, pid);
	FOR_EACH(tid, &tids)
		processes_thread(processes, pid, (int32_t)*tid);
	if (tids.count)
		read_map(processes, process_of(processes, pid));
}

struct thread *processes_fork(struct processes *processes, struct thread *parent, int32_t pid, int32_t tid)
{
	struct thread *known = processes_find_thread(processes, tid);
	if (known && known->process->pid == pid)
		return NULL;
	if (known)
		processes_exit(processes, known);
	struct thread *thread = add_thread(processes, pid, tid);
	memcpy(thread->comm, parent->comm, sizeof(thread->comm));
	if (thread->process != parent->process) {
		address_map_copy(&thread->process->map, &parent->process->map);
		thread->process->map_is_stale = parent->process->map_is_stale;
		thread->process->map_doubted_until = parent->process->map_doubted_until;
		memcpy(thread->process->watched, parent->process->watched, sizeof(parent->process->watched));
		for (size_t i = 0; i < MOST_WATCHPOINTS; i++)
			thread->process->watched[i].writer = 0; /* the parent's threads do not race with it */
		thread->process->has_probed_file = parent->process->has_probed_file;
	}
	return thread;
}

void processes_exec(struct processes *processes, struct thread *thread)
{
	struct process *process = thread->process;
	processes->forget(processes, process);
	process->map.count = 0;
	process->map_is_stale = false;
	process->map_doubted_until = 0;
	process->has_probed_file = process->is_given_up = false;
	process->cancels_threads = process->resumes_calls = process->has_exit_status = false;
	process->has_just_executed = true;
	process->keeps_frame_pointers = false;
	memset(process->watched, 0, sizeof(process->watched));
	memset(thread->watch_serials, 0, sizeof(thread->watch_serials));
	/* A thread that runs a program takes over the main thread's id, and no exit is reported for its own. */
	struct thread *other, *next;
	if (process->threads > 1)
		HASH_ITER(hh, processes->by_tid, other, next)
			if (other->process == process && other != thread)
				processes_exit(processes, other);
}

void processes_exit(struct processes *processes, struct thread *thread)
{
	struct process *process = thread->process;
	if (processes->on_thread_end)
		processes->on_thread_end(processes, thread);
	processes->latest = NULL;
	HASH_DEL(processes->by_tid, thread); // NOLINT(clang-analyzer-core.NullDereference): the hook leaves it there
	free(thread->engine_data);
	free(thread);
	if (--process->threads)
		return;
	processes->forget(processes, process);
	exit_status_forget(&processes->watched_exits, process->pid);
	HASH_DEL(processes->by_pid, process);
	address_map_free(&process->map);
	free(process);
}

void processes_distrust_maps(struct processes *processes)
{
	for (struct process *process = processes->by_pid; process; process = process->hh.next)
		process->map_is_stale = true;
}

void processes_free(struct processes *processes)
{
	while (processes->by_tid)
		processes_exit(processes, processes->by_tid);
	exit_status_forget_all(&processes->watched_exits);
	HASH_CLEAR(hh, processes->files);
}

const struct mapping *process_mapping(struct processes *processes, struct process *process, uint64_t address)
{
	const struct mapping *known = processes->is_live ? address_map_find(&process->map, address) : NULL;
	if (process->map_is_stale || (processes->is_live && !(known && known->executable))) {
		read_map(processes, process);
		process->map_doubted_until = process->map.count ? monotonic_ns() : UINT64_MAX;
	}
	return address_map_find(&process->map, address);
}

/* Every 64-bit process has the same vdso, so our own will do. */
static struct error *open_vdso(struct image_set *images, struct image **image)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	if (!size || write(fd, header, size) != (ssize_t)size)
		return error_new("cannot read the vdso");
	AUTO_FREE char *path = xprintf("/proc/self/fd/%d", fd);
	return image_open_as(images, path, "", "[vdso]", image);
}

static struct image *already_open(const struct image_set *images, const struct mapped_file *file)
{
	FOR_EACH(image, &images->images)
		if ((*image)->status.st_ino == file->inode && same_text((*image)->path, file->path))
			return *image;
	return NULL;
}

const struct mapping *process_code_mapping(struct processes *processes, struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping(processes, process, address);
	struct mapped_file *file = mapping ? mapping->file : NULL;
	if (!file || file->tried)
		return mapping;
	file->tried = true;
	if ((file->image = already_open(processes->images, file)))
		return mapping;
	struct maps_line line = { .mapping = *mapping, .inode = file->inode, .path = file->path };
	struct error *error = file->path[0] == '/'
	                              ? maps_open_image(processes->images, process->pid, &line, &file->image)
	                              : open_vdso(processes->images, &file->image);
	if (error)
		note_error(processes->images->notes, error_hint(error, "addresses in it get no symbol"));
	else if (file->path[0] == '/')
		image_check_written_since(file->image, mapping->mapped_at);
	return mapping;
}
