#include "record/presence/presence.h"

#include <unistd.h>

#include "base/proc.h"
#include "image/changes.h"
#include "image/dynamic.h"
#include "image/loader/loaded.h"
#include "record/presence/files.h"
#include "record/presence/look.h"

enum {
	MS = 1000 * 1000,
	ROUND_NS = 40 * MS,
	LONGEST_REST_NS = 2000 * MS,
	MOST_PER_POLL_NS = 2 * MS,
	MOST_AT_ONCE_NS = 200 * MS,
	REST_PER_WORK = 50,
	SECOND_LOOK_AFTER_US = 2000,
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
	[CAUSE_GONE] =
		"the breakpoint is gone, as when a program discards a page of code (madvise) or patches it, or "
		"another tracer removes it or has a jump there; end any other recording and record again, or use "
		"--engine ptrace, which puts it back",
	[CAUSE_MAPPED_AGAIN] = "it has mapped that part of the code a second time, as V8 does, and ptrace "
			       "probes only what the loader maps; use --engine kernel",
	[CAUSE_PATCHED] = "other code has been written over the breakpoint, as by a hook; probe a later line",
};

static struct probed_file *add_file(struct presence *presence, struct image *image)
{
	if (!presence_file(presence, image))
		PUSH(presence->arena, &presence->files,
		     { .image = image, .is_in_overlay = image_is_in_overlay(image) });
	return presence_file(presence, image);
}

void presence_begin(struct presence *presence, const struct coverage *coverage)
{
	FOR_EACH(site, &coverage->plan->sites) {
		struct image *image = site_image(*site);
		if (image->kind != IMAGE_PROGRAM || !coverage_has(coverage, *site))
			continue;
		struct probed_file *file = add_file(presence, image);
		struct probed_address probed = { .address = (*site)->address };
		bool is_new = !file->addresses.count ||
		              file->addresses.items[file->addresses.count - 1].address != probed.address;
		if (is_new &&
		    image_read(image, probed.address, probed.original, live_arch_of_host()->breakpoint_size)) {
			PUSH(presence->arena, &file->addresses, probed);
			image_watch_code(image, probed.address);
		}
	}
	/* A watched variable has no breakpoint to look for, but its address is just as much that of one build. */
	FOR_EACH(site, &coverage->plan->watchpoints)
		if (site_image(*site)->kind == IMAGE_PROGRAM)
			add_file(presence, site_image(*site));
	presence->round = 1;
}

struct probed_file *presence_file(const struct presence *presence, const struct image *image)
{
	FOR_EACH(file, &presence->files)
		if (file->image == image)
			return file;
	return NULL;
}

static void say(struct presence *presence, struct probed_file *file, int32_t pid, struct finding finding)
{
	bool is_said = file->causes_said >> finding.cause & 1;
	file->causes_said |= 1U << finding.cause;
	file->has_problem = true;
	if (is_said)
		return;
	AUTO_FREE char *which = finding.present
	                                ? xprintf("%zu of the %zu", finding.absent, finding.absent + finding.present)
	                                : xcopy("the");
	note(&presence->notes, "%s probes in %s are not in place in process %d, so hits are missing: %s", which,
	     file->image->path, pid, explanations[finding.cause]);
}

/* Of a library this tells nothing, since nobody reports that it was unloaded first. */
static bool replaces_probed_code(const struct probed_file *file, const struct process *process,
                                 const struct mapping *added)
{
	const struct mapping *old = address_map_find(&process->map, added->start);
	if (!old || !old->file || !image_has_inode(file->image, old->file->inode) || !image_is_program(file->image))
		return false;
	uint64_t first;
	if (!image_address_at_offset(file->image, added->start - old->start + old->file_offset, &first))
		return false;
	return COUNT_UP_TO(&file->addresses, first + (added->end - added->start) - 1) >
	       (first ? COUNT_UP_TO(&file->addresses, first - 1) : 0);
}

/* A process may be gone before it can be looked at, so its mappings are judged as they are reported too. */
void presence_on_map(struct presence *presence, struct process *process, const struct maps_line *line)
{
	FOR_EACH(file, &presence->files) {
		if (file->is_retired)
			continue;
		/* The kernel may report a file of an overlay with the inode that it has in its layer. */
		bool has_inode = image_has_inode(file->image, line->inode);
		if (presence_is_namesake(presence, file, line) &&
		    !(file->is_in_overlay && image_is_at_its_path(file->image))) {
			say(presence, file, process->pid, (struct finding){ .cause = CAUSE_OTHER_FILE });
		} else if (has_inode || same_text(line->path, file->image->path)) {
			process->has_probed_file = true;
			file->was_mapped |= line->mapping.executable;
		} else if (!presence->mend && replaces_probed_code(file, process, &line->mapping)) {
			say(presence, file, process->pid, (struct finding){ .cause = CAUSE_MOVED });
		}
	}
	process->needs_check |= line->mapping.executable && process->has_probed_file;
}

static bool is_worth_a_look(const struct presence *presence, const struct process *process)
{
	/* Only the kernel reports every mapping. */
	bool may_have_file =
		presence->mend || process->has_probed_file || process->map_is_stale || process->map_doubted_until;
	return may_have_file && !process->is_given_up && process->pid > 0 && process->pid != getpid();
}

/* A process that is loading a library or exiting can lack a breakpoint for a moment, so it is looked at twice. */
static void check(struct presence *presence, int32_t pid)
{
	size_t count = presence->files.count;
	AUTO_FREE struct finding *first = xalloc(2 * count * sizeof(*first));
	struct finding *second = first + count;
	if (!presence_look(presence, pid, first))
		return;
	presence_check_files(presence);
	if (presence->overwritten || (presence->mend && !presence->mend(presence->context, pid)))
		return;
	if (presence->files.count != count) /* the run has gained a plan meanwhile */
		return;
	usleep(SECOND_LOOK_AFTER_US);
	if (!presence_look(presence, pid, second) || !proc_is_alive(pid))
		return;
	bool is_confirmed = false;
	for (size_t i = 0; i < presence->files.count; i++) {
		struct probed_file *file = &presence->files.items[i];
		if (!second[i].cause || second[i].cause != first[i].cause)
			continue;
		is_confirmed |= second[i].cause == CAUSE_PATCHED;
		bool is_explained_by_engine = second[i].cause == CAUSE_PATCHED && file->has_problem;
		if (!is_explained_by_engine)
			say(presence, file, pid, second[i]);
	}
	/* Mending stops the process, so it is not tried for ever. */
	struct process *process = processes_find(presence->processes, pid);
	if (process && is_confirmed)
		process->is_given_up = true;
}

void presence_check_exiting(struct presence *presence, int32_t pid)
{
	const struct process *process = processes_find(presence->processes, pid);
	AUTO_FREE struct finding *findings = xalloc(presence->files.count * sizeof(*findings));
	if (!process || !process->has_probed_file || !presence_look(presence, pid, findings))
		return;
	for (size_t i = 0; i < presence->files.count; i++)
		if (findings[i].cause && !presence->files.items[i].has_problem &&
		    !image_is_overwritten(presence->files.items[i].image))
			say(presence, &presence->files.items[i], pid, findings[i]);
}

/* Returns whether all that were due have been checked. Mending lets processes come and go, so their ids are kept. */
static bool check_due(struct presence *presence, uint64_t deadline)
{
	AUTO_ARENA struct arena arena = { 0 };
	number_list due = { 0 };
	for (const struct process *process = presence->processes->by_pid; process; process = process->hh.next)
		if ((process->needs_check || process->checked_in_round != presence->round) &&
		    is_worth_a_look(presence, process))
			PUSH(&arena, &due, (uint64_t)process->pid);
	FOR_EACH(pid, &due) {
		struct process *process = processes_find(presence->processes, (int32_t)*pid);
		if (monotonic_ns() > deadline)
			return false;
		if (!process)
			continue;
		process->needs_check = false;
		process->checked_in_round = presence->round;
		check(presence, (int32_t)*pid);
	}
	return true;
}

void presence_poll(struct presence *presence)
{
	uint64_t start = monotonic_ns();
	if (!presence->files.count || presence->overwritten || start < presence->rests_until)
		return;
	if (check_due(presence, start + MOST_PER_POLL_NS) && start - presence->round_began_at >= ROUND_NS) {
		presence->round++;
		presence->round_began_at = start;
	}
	uint64_t end = monotonic_ns();
	presence->rests_until = end + MIN((end - start) * REST_PER_WORK, LONGEST_REST_NS);
}

void presence_check_all(struct presence *presence)
{
	if (!presence->files.count || presence->overwritten)
		return;
	presence->round++;
	presence->round_began_at = monotonic_ns();
	check_due(presence, presence->round_began_at + MOST_AT_ONCE_NS);
}
