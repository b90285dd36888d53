#include "record/run_notes.h"

#include <signal.h>

#include "base/file.h"
#include "base/notebook.h"
#include "base/proc.h"
#include "base/text.h"
#include "image/kernel/kernel.h"
#include "image/kernel/module.h"

enum { MOST_NAMED = 8, MOST_PIDS_NAMED = 64 };

static probe_list all_probes(struct arena *arena, const struct run *run)
{
	probe_list probes = { 0 };
	FOR_EACH(probe, &run->plan->probes)
		PUSH(arena, &probes, *probe);
	if (run->late)
		late_add_probes(run->late, arena, &probes);
	return probes;
}

static image_list probed_images(struct arena *arena, const probe_list *probes)
{
	image_list images = { 0 };
	FOR_EACH(probe, probes) {
		bool is_known = false;
		FOR_EACH(image, &images)
			is_known |= *image == (*probe)->image;
		if (!is_known)
			PUSH(arena, &images, (*probe)->image);
	}
	return images;
}

static const char *name_of(struct arena *arena, const struct image *image)
{
	if (image->kind == IMAGE_PROGRAM)
		return image->path;
	return image->kind == IMAGE_KERNEL ? "the kernel" : arena_printf(arena, "module %s", image->name);
}

/* With `session`, only those that never fired. */
static string_list probes_in(struct arena *arena, const probe_list *probes, const struct image *image,
                             const struct session *session)
{
	string_list names = { 0 };
	FOR_EACH(probe, probes)
		if ((*probe)->image == image && !(*probe)->is_scope &&
		    !(session && (session->probe_has_fired.items[(*probe)->number] ||
		                  (*probe)->request->spec->place.kind == PLACE_WRITE)))
			PUSH(arena, &names, (*probe)->name);
	return names;
}

static const char *pids_joined(struct arena *arena, const address_list *pids, size_t most)
{
	string_list names = { 0 };
	FOR_EACH(pid, pids)
		PUSH(arena, &names, arena_printf(arena, "%" PRIu64, *pid));
	return names_joined(arena, &names, most);
}

const char *run_describe_probes(struct arena *arena, const struct run *run)
{
	const struct run_options *options = run->options;
	probe_list probes = all_probes(arena, run);
	image_list images = probed_images(arena, &probes);
	string_list parts = { 0 };
	FOR_EACH(image, &images) {
		string_list names = probes_in(arena, &probes, *image, NULL);
		PUSH(arena, &parts,
		     arena_printf(arena, "%s in %s", names_joined(arena, &names, MOST_NAMED), name_of(arena, *image)));
	}
	string_list unfound = run->late ? late_unfound_names(run->late, arena) : (string_list){ 0 };
	if (unfound.count)
		PUSH(arena, &parts,
		     arena_printf(arena, "%s in files that are loaded later",
		                  names_joined(arena, &unfound, MOST_NAMED)));
	FOR_EACH(event, &options->events)
		PUSH(arena, &parts, *event);
	if (options->sample_hz)
		PUSH(arena, &parts, "samples");
	const char *what = names_joined(arena, &parts, MOST_NAMED);
	if (options->is_system_wide)
		return arena_printf(arena, "%s, in every process", what);
	return arena_printf(arena, "%s, in process%s %s", what, run->attached.count > 1 ? "es" : "",
	                    pids_joined(arena, &run->attached, MOST_NAMED));
}

void run_note_left_out(const struct run *run, struct session *session)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list living = { 0 };
	FOR_EACH(pid, &run->engine->left_out)
		if (proc_is_alive((pid_t)*pid))
			PUSH(&arena, &living, *pid);
	if (living.count)
		session_note(session,
		             "children that exist already, such as workers, are not recorded: %s; add --children",
		             pids_joined(&arena, &living, MOST_PIDS_NAMED));
}

static const char *state_in_kernel(const struct image *image)
{
	if (image->kind == IMAGE_MODULE && !kernel_module_is_loaded(image->name))
		return "the module is not loaded, so the probes were waiting for it";
	if (file_read_number("/sys/kernel/debug/kprobes/enabled", 1) == 0 ||
	    file_read_number("/proc/sys/kernel/ftrace_enabled", 1) == 0)
		return "the probes were not in place, as kprobes or ftrace are switched off; 'probectl doctor' has the "
		       "cure";
	return "the probes were in place, so no recorded process ran that code";
}

static const char *state_in_file(struct arena *arena, const struct probed_file *file)
{
	if (file->has_problem)
		return "the probes were not in place, as another note says";
	if (!file->was_mapped)
		return "the probes were not in place, as no recorded process had that file mapped; "
		       "another copy of it may be in use: name that with -x";
	if (file->seen_in)
		return arena_printf(arena,
		                    "the probes were in place in process %d, and no recorded process ran that code",
		                    file->seen_in);
	return "it was mapped and the probes were accepted, so most likely that code did not run; "
	       "no process lived long enough to check that they were in place";
}

/* While others fire, a probe that does not is worth a note only if it could not have. */
void run_note_silence(const struct run *run, struct session *session)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct run_totals *totals = &session->totals;
	bool is_silent =
		!totals->hits && !totals->lost && !totals->filtered && !totals->unjudged && !session->windows.count;
	probe_list probes = all_probes(&arena, run);
	FOR_EACH(probe, &probes)
		is_silent &= !session->probe_has_fired.items[(*probe)->number];
	image_list images = probed_images(&arena, &probes);
	FOR_EACH(image, &images) {
		const struct probed_file *file = presence_file(&session->presence, *image);
		string_list names = probes_in(&arena, &probes, *image, session);
		bool may_be_under_way =
			is_silent && !run->options->command.argv && (!file || (file->was_mapped && !file->has_problem));
		if (names.count && (is_silent || (file && !file->was_mapped && !file->has_problem)))
			session_note(
				session, "no hits of %s in %s: %s%s", names_joined(&arena, &names, MOST_NAMED),
				name_of(&arena, *image), file ? state_in_file(&arena, file) : state_in_kernel(*image),
				may_be_under_way ? "; a call that had begun before is seen only at its return" : "");
	}
	if (is_silent && images.count && run->engine->left_out.count)
		session_note(session, "the work may be done by the children that were not recorded; add --children");
	if (is_silent && run->options->events.count)
		session_note(session, "no hits of %s, which the kernel had enabled",
		             names_joined(&arena, &run->options->events, MOST_NAMED));
}

void run_note_changed_files(const struct run *run, struct session *session)
{
	if (!run->options->takes_stacks && run->options->needs.stack == STACK_UNUSED && !run->options->sample_hz)
		return;
	FOR_EACH(image, &run->plan->images->images)
		if ((*image)->changed_file)
			session_note(session,
			             "%s was changed during the run, so from then on addresses in %s got no names, and "
			             "stacks ended there; record again",
			             (*image)->changed_file, (*image)->name);
}

void run_note_survivors(const struct run *run, struct session *session)
{
	AUTO_ARENA struct arena arena = { 0 };
	address_list pids = { 0 };
	for (const struct process *process = session->processes.by_pid; process; process = process->hh.next)
		if (process->pid != run->command.pid && proc_is_alive(process->pid))
			PUSH(&arena, &pids, (uint64_t)process->pid);
	if (pids.count && !run->options->awaits_descendants)
		session_note(session,
		             "the recording ended with %s, while %zu of its children ran on: %s; --follow goes on "
		             "until they end",
		             run->info.command ? run->info.command : "the attached process", pids.count,
		             pids_joined(&arena, &pids, MOST_PIDS_NAMED));
}

/* A shell passes the signal that killed its child on in its status. */
void run_note_fatal_trap(const struct run *run, struct session *session)
{
	bool is_explained = session->presence.overwritten != NULL;
	if (run->totals.has_exit && run->totals.exit == 128 + SIGTRAP && session->presence.files.count && !is_explained)
		session_note(session,
		             "%s ended by SIGTRAP. If it copies its own code, as to huge pages or for a hook, a copied "
		             "breakpoint killed it; %s",
		             run->info.command, run->type->fatal_trap_cure);
}
