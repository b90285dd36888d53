#include "record/kernel/definitions.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/notebook.h"
#include "record/engine/signals.h"
#include "tracefs/perf_event.h"
#include "tracefs/refusal.h"

enum { KERNEL_ENOTSUPP = 524 };

static struct error *define_probe(struct kernel_part *part, struct run_group *group, size_t number)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct private_probe *probe = &part->lowered.probes.items[number];
	string_list lines = { 0 };
	TRY(private_probe_lines(&arena, &part->lowered, number, group->name, false, &lines));
	if (lines.count)
		TRY(refusal_foresee(site_image(probe->sites.items[0]), probe->sites.items[0]->address));
	FOR_EACH(line, &lines)
		TRY(run_group_define(group, family_of(site_image(probe->sites.items[0])),
		                     private_event_name(&arena, group->name, probe->event), *line));
	return NULL;
}

static struct error *skip_place(struct coverage *coverage, const struct site *site, struct error *error,
                                struct refusals *refusals)
{
	error = refusal_explain(site_image(site), site->address, error);
	if (!refusal_is_about_place(error))
		return error;
	if (!coverage_drop(coverage, site))
		return probe_error(site->probe, error);
	if (site_own_line(site)) {
		AUTO_FREE char *line = xprintf("line %u of %s", site_own_line(site), site->func);
		note_about(coverage->plan->images->notes, NOTE_FOR_RECORDING, line, ": skipped: %s", error->message);
		error_free(error);
		return NULL;
	}
	refusals_count(&refusals[site->probe->index], error);
	return NULL;
}

/* A probe may serve several specs, and each is refused in its turn. */
static struct error *define_or_skip(struct kernel_part *part, size_t number, struct refusals *refusals)
{
	TRY(signals_check_stop());
	for (struct error *error; (error = define_probe(part, &part->group, number));)
		TRY(skip_place(part->coverage, private_probe_site(&part->lowered, number), error, refusals));
	return NULL;
}

/* At one address the kernel runs the latest first, so going backwards gives the hits in the user's order. */
static struct error *define_all(struct kernel_part *part)
{
	const struct plan *plan = part->coverage->plan;
	AUTO_FREE struct refusals *refusals = xalloc(plan->probes.count * sizeof(*refusals));
	struct error *error = NULL;
	for (size_t left = part->lowered.probes.count; left > 0 && !error; left--)
		error = define_or_skip(part, left - 1, refusals);
	FOR_EACH(probe, &plan->probes)
		refusals_say(&refusals[(*probe)->index], error ? NULL : plan->images->notes, (*probe)->name);
	return error;
}

/*
 * The kernel looks at an instruction only when it sets the breakpoint, and then keeps its refusal to itself. So
 * the files are mapped here, and the events opened on this process, which it does tell.
 */
static bool is_accepted(const struct run_group *group, struct perf_events *holder)
{
	bool accepted = true;
	FOR_EACH(event, &group->events) {
		uint64_t id = 0;
		if (event->family != FAMILY_UPROBE || event->addresses < 2 || signals_received().count)
			continue;
		error_free(event_id(event->group, event->name, &id));
		int fd = perf_open_on_self(id);
		accepted &= fd >= 0 || (errno != KERNEL_ENOTSUPP && errno != EOPNOTSUPP && errno != ENOEXEC);
		/* Closing an event's last descriptor takes tens of milliseconds. */
		if (holder && fd >= 0)
			PUSH(&holder->arena, &holder->trials, fd);
		else
			close_descriptor(&fd);
	}
	return accepted;
}

static struct error *drop_refused(struct kernel_part *part, size_t first, size_t end)
{
	struct run_group trial;
	TRY(signals_check_stop());
	TRY(run_group_begin(&trial, NULL));
	struct error *error = NULL;
	for (size_t number = first; number < end && !error; number++)
		if (!part->lowered.events.items[part->lowered.probes.items[number].event].in_kernel)
			error = define_probe(part, &trial, number);
	bool accepted = error || is_accepted(&trial, NULL);
	TRY(error_join(error, run_group_end(&trial)));
	if (accepted)
		return NULL;
	if (end - first == 1) {
		FOR_EACH(site, &part->lowered.probes.items[first].sites)
			TRY(coverage_refuse(part->coverage, *site, "this kernel does not probe the instruction there"));
		return NULL;
	}
	TRY(drop_refused(part, first, (first + end) / 2));
	return drop_refused(part, (first + end) / 2, end);
}

/* Among uprobe events at one address, the kernel runs first the one that was opened last. */
static void open_backwards(struct kernel_part *part)
{
	for (size_t left = part->lowered.events.count; left > 0; left--) {
		const char *name = private_event_name(&part->engine->arena, part->group.name, left - 1);
		uint64_t id = 0;
		if (part->lowered.events.items[left - 1].in_kernel)
			continue;
		error_free(event_id(part->group.name, name, &id));
		PUSH(&part->engine->perf.arena, &part->engine->perf.trials, id ? perf_open_on_self(id) : -1);
	}
}

static struct error *define_in_order(struct kernel_part *part)
{
	TRY(define_all(part));
	if (lowered_has_events_at_one_address(&part->lowered))
		open_backwards(part);
	return NULL;
}

static struct error *define_and_try(struct kernel_part *part)
{
	TRY(define_in_order(part));
	if (is_accepted(&part->group, &part->engine->perf))
		return NULL;
	perf_events_close_trials(&part->engine->perf);
	TRY(run_group_end(&part->group));
	TRY(drop_refused(part, 0, part->lowered.probes.count));
	TRY(run_group_begin(&part->group, NULL));
	return define_in_order(part);
}

struct error *kernel_define(struct kernel_part *part)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct mapped {
		const struct image *image;
		void *memory;
	};
	VEC(struct mapped) files = { 0 };
	struct error *error = NULL;
	FOR_EACH(probe, &part->lowered.probes) {
		struct image *image = site_image(probe->sites.items[0]);
		if (error || probe->sites.items[0]->event ||
		    (files.count && files.items[files.count - 1].image == image))
			continue;
		error = image_check_probeable(image);
		bool is_program = image->kind == IMAGE_PROGRAM;
		PUSH(&arena, &files,
		     { image, is_program
		                      ? mmap(NULL, (size_t)image->status.st_size, PROT_READ, MAP_PRIVATE, image->fd, 0)
		                      : MAP_FAILED });
	}
	error = error ? error : define_and_try(part);
	FOR_EACH(file, &files)
		if (file->memory != MAP_FAILED)
			munmap(file->memory, (size_t)file->image->status.st_size);
	return error;
}

uint64_t kernel_count_misses(struct kernel_part *part)
{
	uint64_t total = 0;
	for (size_t event = 0; event < part->lowered.events.count; event++) {
		if (!part->lowered.events.items[event].in_kernel || part->lowered.events.items[event].existing)
			continue;
		number_list misses = kprobe_misses(&part->engine->arena,
		                                   private_event_name(&part->engine->arena, part->group.name, event));
		FOR_EACH(count, &misses)
			total += *count;
	}
	return total;
}
