#include "record/perf/side_band.h"

#include <sys/mman.h>

void side_band_mapping(const struct engine *engine, const struct perf_event_header *header)
{
	struct session *session = engine->session;
	struct processes *processes = &session->processes;
	const struct {
		int32_t pid, tid;
		uint64_t start, size, file_offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[];
	} *record = (const void *)(header + 1);
	static const char deleted[] = " (deleted)";
	AUTO_FREE char *path = ends_with(record->path, deleted)
	                               ? xprintf("%.*s", (int)(strlen(record->path) - strlen(deleted)), record->path)
	                               : NULL;
	struct maps_line line = { .inode = record->inode, .path = path ? path : record->path };
	line.mapping = (struct mapping){ .start = record->start,
		                         .end = record->start + record->size,
		                         .file_offset = record->file_offset,
		                         .mapped_at = realtime_ns() - (session_clock(session) - record_time(header)),
		                         .readable = record->protection & (PROT_READ | PROT_WRITE),
		                         .executable = record->protection & PROT_EXEC };
	struct process *process = processes_thread(processes, record->pid, record->tid)->process;
	processes_map(processes, process, &line);
	if (engine->watcher && line.mapping.executable && line.inode)
		engine->watcher->on_mapping(engine->watcher, process);
}

void side_band_name(struct processes *processes, const struct perf_event_header *header)
{
	const struct {
		int32_t pid, tid;
		char comm[];
	} *record = (const void *)(header + 1);
	struct thread *thread = processes_thread(processes, record->pid, record->tid);
	memset(thread->comm, 0, sizeof(thread->comm));
	memcpy(thread->comm, record->comm, strnlen(record->comm, COMM_SIZE));
	if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
		processes_exec(processes, thread);
}

void side_band_task(struct session *session, const struct perf_event_header *header)
{
	const struct {
		int32_t pid, parent_pid, tid, parent_tid;
	} *record = (const void *)(header + 1);
	if (header->type == PERF_RECORD_FORK) {
		session_fork(session, processes_thread(&session->processes, record->parent_pid, record->parent_tid),
		             record->pid, record->tid);
		return;
	}
	struct thread *thread = processes_find_thread(&session->processes, record->tid);
	if (!thread)
		return;
	/* The kernel ends the events of a process that gains privileges, before it has mapped anything. */
	if (thread->process->has_just_executed)
		session_note(session,
		             "%s is set-user-ID or has capabilities, so the kernel stopped recording it and its "
		             "children; use -a or -p",
		             thread->comm);
	processes_exit(&session->processes, thread);
}
