#include "record/presence.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"
#include "image/changes.h"
#include "image/loaded.h"
#include "record/session.h"

enum {
	MS = 1000 * 1000,
	ROUND_NS = 40 * MS,
	LONGEST_REST_NS = 2000 * MS,
	MOST_PER_POLL_NS = 2 * MS,
	MOST_AT_ONCE_NS = 200 * MS,
	REST_PER_WORK = 50,
	SECOND_LOOK_AFTER_US = 2000,
};

enum cause {
	CAUSE_NONE,
	CAUSE_OTHER_FILE,
	CAUSE_MOVED,
	CAUSE_WRITABLE,
	CAUSE_SHARED,
	CAUSE_COPIED_UP,
	CAUSE_GONE,
	CAUSE_MAPPED_AGAIN,
	CAUSE_PATCHED
};

static const char *const explanations[] = {
	[CAUSE_OTHER_FILE] = "it runs another file under that name, as after a rebuild; "
			     "record again, or name the file that it runs with -x /proc/PID/exe",
	[CAUSE_MOVED] = "it has moved the code to other memory, as for huge pages, where the kernel's probes "
			"do not work, and a breakpoint that was copied with it kills it with SIGTRAP; "
			"use --engine ptrace",
	[CAUSE_WRITABLE] = "it has made the code writable, and the kernel sets no probe in such code; "
			   "use --engine ptrace",
	[CAUSE_SHARED] = "it has mapped the code shared, where a breakpoint would change the file; map it privately",
	[CAUSE_COPIED_UP] = "it may run the overlay's lower copy of the file, which has been copied up since; "
			    "restart it, or use --engine ptrace",
	[CAUSE_GONE] = "the breakpoint is gone, as when a program discards a page of code (madvise) or patches it, or "
		       "another tracer removes it; record again, or use --engine ptrace, which puts it back",
	[CAUSE_MAPPED_AGAIN] = "it has mapped that part of the code a second time, as V8 does, and ptrace "
			       "probes only what the loader maps; use --engine kernel",
	[CAUSE_PATCHED] = "other code has been written over the breakpoint, as by a hook; probe a later line",
};

struct finding {
	enum cause cause;
	size_t present, absent;
};

/* A process, as it is for a moment. */
struct inspected {
	struct arena arena;
	int32_t pid;
	maps_lines lines;
	int memory;
};

static void inspected_free(struct inspected *process)
{
	close_descriptor(&process->memory);
	arena_free(&process->arena);
}

static struct inspected inspect(int32_t pid, int access)
{
	struct inspected process = { .pid = pid };
	error_free(maps_read(&process.arena, pid, &process.lines));
	process.memory = open(proc_path(&process.arena, proc_living_thread(pid), "mem"), access | O_CLOEXEC);
	return process;
}

void presence_begin(struct session *session, const struct plan *plan)
{
	struct presence *presence = &session->presence;
	FOR_EACH(site, &plan->sites) {
		struct image *image = site_image(*site);
		if (image->kind != IMAGE_PROGRAM)
			continue;
		if (!presence_file(presence, image))
			PUSH(&session->arena, &presence->files,
			     { .image = image, .is_in_overlay = image_is_in_overlay(image) });
		struct probed_file *file = presence_file(presence, image);
		struct probed_address probed = { .address = (*site)->address };
		bool is_new = !file->addresses.count ||
		              file->addresses.items[file->addresses.count - 1].address != probed.address;
		if (is_new &&
		    image_read(image, probed.address, probed.original, live_arch_of_host()->breakpoint_size)) {
			PUSH(&session->arena, &file->addresses, probed);
			image_watch_code(image, probed.address);
		}
	}
	presence->round = 1;
}

struct probed_file *presence_file(const struct presence *presence, const struct image *image)
{
	FOR_EACH(file, &presence->files)
		if (file->image == image)
			return file;
	return NULL;
}

static void say(struct session *session, struct probed_file *file, int32_t pid, struct finding finding)
{
	bool is_said = file->causes_said >> finding.cause & 1;
	file->causes_said |= 1U << finding.cause;
	file->has_problem = true;
	if (is_said)
		return;
	AUTO_FREE char *which = finding.present
	                                ? xprintf("%zu of the %zu", finding.absent, finding.absent + finding.present)
	                                : xcopy("the");
	session_note(session, "%s probes in %s are not in place in process %d, so hits are missing: %s", which,
	             file->image->path, pid, explanations[finding.cause]);
}

static bool is_probed_inode(const struct presence *presence, uint64_t inode)
{
	FOR_EACH(file, &presence->files)
		if (image_has_inode(file->image, inode))
			return true;
	return false;
}

static bool is_namesake(const struct presence *presence, const struct probed_file *file, const struct maps_line *line)
{
	return line->mapping.executable && same_text(line->path, file->image->path) &&
	       !is_probed_inode(presence, line->inode);
}

static bool is_program(const struct image *image)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	GElf_Ehdr header;
	return gelf_getehdr(image->elf, &header) && header.e_type == ET_EXEC;
}

/* Of a library this tells nothing, since nobody reports that it was unloaded first. */
static bool replaces_probed_code(const struct probed_file *file, const struct process *process,
                                 const struct mapping *added)
{
	const struct mapping *old = address_map_find(&process->map, added->start);
	if (!old || !old->file || !image_has_inode(file->image, old->file->inode) || !is_program(file->image))
		return false;
	uint64_t first;
	if (!image_address_at_offset(file->image, added->start - old->start + old->file_offset, &first))
		return false;
	return COUNT_UP_TO(&file->addresses, first + (added->end - added->start) - 1) >
	       (first ? COUNT_UP_TO(&file->addresses, first - 1) : 0);
}

/* A process may be gone before it can be looked at, so its mappings are judged as they are reported too. */
void presence_on_map(struct session *session, struct process *process, const struct maps_line *line)
{
	struct presence *presence = &session->presence;
	FOR_EACH(file, &presence->files) {
		/* The kernel may report a file of an overlay with the inode that it has in its layer. */
		bool has_inode = image_has_inode(file->image, line->inode);
		if (is_namesake(presence, file, line) && !(file->is_in_overlay && image_is_at_its_path(file->image))) {
			say(session, file, process->pid, (struct finding){ .cause = CAUSE_OTHER_FILE });
		} else if (has_inode || same_text(line->path, file->image->path)) {
			process->has_probed_file = true;
			file->was_mapped |= line->mapping.executable;
		} else if (!presence->mend && replaces_probed_code(file, process, &line->mapping)) {
			say(session, file, process->pid, (struct finding){ .cause = CAUSE_MOVED });
		}
	}
	process->needs_check |= line->mapping.executable && process->has_probed_file;
}

/* Hits that are still on their way may be in an earlier such time. */
static void doubt_until(struct session *session, struct probed_file *file, uint64_t time)
{
	if (file->doubted_until <= session->now)
		file->doubted_from = session->presence.files_checked_at;
	file->doubted_until = time;
}

static void note_overwritten(struct session *session, struct probed_file *file)
{
	session->presence.overwritten = file;
	file->has_problem = true;
	doubt_until(session, file, UINT64_MAX);
	const char *harm = ". The latest hits count as lost, and a process that ran the new contents meanwhile "
			   "may have gone wrong, as the kernel put the old probes into them";
	session_note(session,
	             "%s was overwritten in place, so the recording ends here%s; "
	             "record again, and next time remove the file or rename a new one over it",
	             file->image->path, session->presence.mend ? "" : harm);
}

/* The kernel sets its probes by inode and offset, whatever is there. */
static void check_for_kernel(struct session *session, struct probed_file *file)
{
	if (file->touches != image_touches(file->image)) {
		file->touches = image_touches(file->image);
		doubt_until(session, file, session_clock(session));
		session_note(session,
		             "%s was touched, or written again as it was; any hits of that moment count as lost, "
		             "as it may have had other contents in between",
		             file->image->path);
	}
	if (file->is_in_overlay && image_metadata_has_changed(file->image)) {
		file->has_problem = true;
		session_note(
			session,
			"the mode, owner, times or links of %s were changed; if the overlay copied it up for that, "
			"processes that start from now on are not probed: record again",
			file->image->path);
	}
}

void presence_check_files(struct session *session)
{
	struct presence *presence = &session->presence;
	uint64_t now = session_clock(session);
	FOR_EACH(file, &presence->files) {
		if (image_is_overwritten(file->image))
			note_overwritten(session, file);
		else if (!presence->mend)
			check_for_kernel(session, file);
	}
	presence->files_checked_at = now;
}

/* Neighbouring addresses share one read. */
struct code_page {
	uint64_t start;
	ssize_t size;
	uint8_t bytes[4096];
};

/* NULL if it cannot be read. */
static const uint8_t *code_at_address(const struct inspected *process, struct code_page *page, uint64_t address)
{
	uint64_t start = address / sizeof(page->bytes) * sizeof(page->bytes);
	if (page->start != start)
		page->size = pread(process->memory, page->bytes, sizeof(page->bytes), (off_t)start);
	page->start = start;
	return page->size == sizeof(page->bytes) ? page->bytes + (address - start) : NULL;
}

static bool is_breakpoint(const uint8_t *code)
{
	const struct live_arch *live = live_arch_of_host();
	return code && memcmp(code, live->breakpoint, live->breakpoint_size) == 0;
}

/* The kernel does not know the copy, and would give the thread that reaches it a SIGTRAP. */
static void remove_copied_breakpoint(const struct inspected *process, const struct probed_address *probed,
                                     uint64_t bias)
{
	if (proc_status_field(process->pid, "TracerPid", 10))
		return; /* then it may be a debugger's */
	ssize_t written = pwrite(process->memory, probed->original, live_arch_of_host()->breakpoint_size,
	                         (off_t)(bias + probed->address));
	(void)written; /* the note names the danger either way */
}

static enum cause cause_at(const struct presence *presence, const struct probed_file *file,
                           const struct maps_line *line)
{
	if (line->shared && image_has_inode(file->image, line->inode))
		return CAUSE_SHARED;
	if (presence->mend)
		return CAUSE_PATCHED; /* or the engine will put it back */
	if (!image_has_inode(file->image, line->inode))
		return CAUSE_MOVED;
	if (line->writable)
		return CAUSE_WRITABLE;
	return file->is_in_overlay && !file->seen_in ? CAUSE_COPIED_UP : CAUSE_GONE;
}

/* A loaded copy of a file, or with `only`, one mapping of a part of it. */
struct copy {
	uint64_t bias;
	const struct maps_line *only;
};

/* Memory that the program is still filling with a copy of its code. */
static bool is_being_moved(const struct probed_file *file, const struct maps_line *line)
{
	return line->writable && !image_has_inode(file->image, line->inode);
}

static void look_at_copy(const struct presence *presence, const struct probed_file *file,
                         const struct inspected *process, struct copy copy, struct finding *finding)
{
	struct code_page page = { .start = UINT64_MAX };
	FOR_EACH(probed, &file->addresses) {
		uint64_t address = copy.bias + probed->address;
		const struct maps_line *line = maps_line_at(&process->lines, address);
		bool is_code = line && line->mapping.executable && (!copy.only || line == copy.only);
		const uint8_t *code = is_code ? code_at_address(process, &page, address) : NULL;
		if (!code || (presence->mend && !is_breakpoint(code) && is_being_moved(file, line) && !*code))
			continue;
		enum cause cause = presence->mend && copy.only ? CAUSE_MAPPED_AGAIN : cause_at(presence, file, line);
		if (is_breakpoint(code) && cause != CAUSE_MOVED) {
			finding->present++;
			continue;
		}
		if (is_breakpoint(code) && image_has_code_in(file->image, process->memory, probed->address, address))
			remove_copied_breakpoint(process, probed, copy.bias);
		finding->absent++;
		finding->cause = cause;
	}
}

/* The bias that the code in this mapping has, if it has any. */
static bool bias_of_line(const struct probed_file *file, const struct maps_line *line, uint64_t *bias)
{
	const struct mapping *mapping = &line->mapping;
	FOR_EACH(segment, &file->image->segments) {
		*bias = mapping_bias(mapping, segment);
		if (mapping->executable && segment->executable && mapping_holds_part_of(mapping, segment))
			return true;
	}
	return false;
}

static struct finding look_at_file(const struct presence *presence, struct probed_file *file, struct inspected *process)
{
	struct finding finding = { 0 };
	address_list biases = image_load_biases(&process->arena, process->pid, &process->lines, file->image);
	file->was_mapped |= biases.count > 0;
	FOR_EACH(line, &process->lines) {
		uint64_t bias;
		if (is_namesake(presence, file, line))
			finding.cause = CAUSE_OTHER_FILE;
		else if (maps_line_is_of(process->pid, line, file->image) && bias_of_line(file, line, &bias) &&
		         !address_list_has(&biases, bias))
			look_at_copy(presence, file, process, (struct copy){ bias, line }, &finding);
	}
	FOR_EACH(bias, &biases)
		look_at_copy(presence, file, process, (struct copy){ *bias, NULL }, &finding);
	if (finding.present && !finding.cause)
		file->seen_in = process->pid;
	/* What has been said needs no second look, unless it can be mended. */
	if (finding.cause != CAUSE_PATCHED && (file->causes_said >> finding.cause & 1))
		finding.cause = CAUSE_NONE;
	return finding;
}

/* Fills in a finding for each file, and returns whether any has a cause. */
static bool look(const struct presence *presence, int32_t pid, struct finding *findings)
{
	CLEANUP(inspected_free) struct inspected process = inspect(pid, presence->mend ? O_RDONLY : O_RDWR);
	bool has_cause = false;
	for (size_t i = 0; i < presence->files.count; i++) {
		findings[i] = look_at_file(presence, &presence->files.items[i], &process);
		has_cause |= findings[i].cause != CAUSE_NONE;
	}
	return has_cause;
}

static bool is_worth_a_look(const struct presence *presence, const struct process *process)
{
	/* Only the kernel reports every mapping. */
	bool may_have_file =
		presence->mend || process->has_probed_file || process->map_is_stale || process->map_doubted_until;
	return may_have_file && !process->is_given_up && process->pid > 0 && process->pid != getpid();
}

/* A process that is loading a library or exiting can lack a breakpoint for a moment, so it is looked at twice. */
static void check(struct session *session, int32_t pid)
{
	struct presence *presence = &session->presence;
	AUTO_FREE struct finding *first = xalloc(2 * presence->files.count * sizeof(*first));
	struct finding *second = first + presence->files.count;
	if (!look(presence, pid, first))
		return;
	presence_check_files(session);
	if (presence->overwritten || (presence->mend && !presence->mend(presence->context, pid)))
		return;
	usleep(SECOND_LOOK_AFTER_US);
	if (!look(presence, pid, second) || !proc_is_alive(pid))
		return;
	bool is_confirmed = false;
	for (size_t i = 0; i < presence->files.count; i++) {
		struct probed_file *file = &presence->files.items[i];
		if (!second[i].cause || second[i].cause != first[i].cause)
			continue;
		is_confirmed |= second[i].cause == CAUSE_PATCHED;
		if (!(presence->mend && file->has_problem &&
		      second[i].cause == CAUSE_PATCHED)) /* the engine has said why */
			say(session, file, pid, second[i]);
	}
	/* Mending stops the process, so it is not tried for ever. */
	struct process *process = processes_find(&session->processes, pid);
	if (process && is_confirmed)
		process->is_given_up = true;
}

void presence_check_exiting(struct session *session, int32_t pid)
{
	struct presence *presence = &session->presence;
	const struct process *process = processes_find(&session->processes, pid);
	AUTO_FREE struct finding *findings = xalloc(presence->files.count * sizeof(*findings));
	if (!process || !process->has_probed_file || !look(presence, pid, findings))
		return;
	for (size_t i = 0; i < presence->files.count; i++)
		if (findings[i].cause && !presence->files.items[i].has_problem &&
		    !image_is_overwritten(presence->files.items[i].image))
			say(session, &presence->files.items[i], pid, findings[i]);
}

/* Returns whether all that were due have been checked. Mending lets processes come and go, so their ids are kept. */
static bool check_due(struct session *session, uint64_t deadline)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct presence *presence = &session->presence;
	address_list due = { 0 };
	for (const struct process *process = session->processes.by_pid; process; process = process->hh.next)
		if ((process->needs_check || process->checked_in_round != presence->round) &&
		    is_worth_a_look(presence, process))
			PUSH(&arena, &due, (uint64_t)process->pid);
	FOR_EACH(pid, &due) {
		struct process *process = processes_find(&session->processes, (int32_t)*pid);
		if (monotonic_ns() > deadline)
			return false;
		if (!process)
			continue;
		process->needs_check = false;
		process->checked_in_round = presence->round;
		check(session, (int32_t)*pid);
	}
	return true;
}

void presence_poll(struct session *session)
{
	struct presence *presence = &session->presence;
	uint64_t start = monotonic_ns();
	if (!presence->files.count || presence->overwritten || start < presence->rests_until)
		return;
	if (check_due(session, start + MOST_PER_POLL_NS) && start - presence->round_began_at >= ROUND_NS) {
		presence->round++;
		presence->round_began_at = start;
	}
	uint64_t end = monotonic_ns();
	presence->rests_until = end + MIN((end - start) * REST_PER_WORK, LONGEST_REST_NS);
}

void presence_check_all(struct session *session)
{
	struct presence *presence = &session->presence;
	if (!presence->files.count || presence->overwritten)
		return;
	presence->round++;
	presence->round_began_at = monotonic_ns();
	check_due(session, presence->round_began_at + MOST_AT_ONCE_NS);
}

struct error *presence_check_untraced(const struct session *session, int32_t pid)
{
	uint64_t tracer = session->presence.files.count ? proc_status_field(pid, "TracerPid", 10) : 0;
	if (!tracer)
		return NULL;
	CLEANUP(inspected_free) struct inspected process = inspect(pid, O_RDONLY);
	struct code_page page = { .start = UINT64_MAX };
	FOR_EACH(file, &session->presence.files) {
		address_list biases = image_load_biases(&process.arena, pid, &process.lines, file->image);
		FOR_EACH(bias, &biases)
			FOR_EACH(probed, &file->addresses)
				if (is_breakpoint(code_at_address(&process, &page, *bias + probed->address)))
					return error_hint(error_new("another tracer, process %" PRIu64
					                            ", has a breakpoint in process %d at 0x%" PRIx64
					                            " of %s, and a probe there would break both",
					                            tracer, pid, probed->address, file->image->path),
					                  "end that debugger or recording, or probe another place");
	}
	return NULL;
}
