#include "record/kernel/definitions.h"

#include <errno.h>
#include <sys/mman.h>

#include "record/engine/signals.h"
#include "tracefs/perf_event.h"
#include "tracefs/refusal.h"

enum { KERNEL_ENOTSUPP = 524 };

static struct error *define_probe(struct kernel_engine *engine, struct run_group *group, size_t number)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct private_probe *probe = &engine->lowered.probes.items[number];
	string_list lines = { 0 };
	TRY(private_probe_lines(&arena, &engine->lowered, number, group->name, false, &lines));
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
	refusals_count(&refusals[site->probe->index], error);
	return NULL;
}

/* A probe may serve several specs, and each is refused in its turn. */
static struct error *define_or_skip(struct kernel_engine *engine, size_t number, struct refusals *refusals)
{
	TRY(signals_check_stop());
	for (struct error *error; (error = define_probe(engine, &engine->group, number));)
		TRY(skip_place(&engine->engine.coverage, private_probe_site(&engine->lowered, number), error,
		               refusals));
	return NULL;
}

/* At one address the kernel runs the latest first, so going backwards gives the hits in the user's order. */
static struct error *define_all(struct kernel_engine *engine)
{
	const struct plan *plan = engine->engine.plan;
	AUTO_FREE struct refusals *refusals = xalloc(plan->probes.count * sizeof(*refusals));
	struct error *error = NULL;
	for (size_t left = engine->lowered.probes.count; left > 0 && !error; left--)
		error = define_or_skip(engine, left - 1, refusals);
	FOR_EACH(probe, &plan->probes)
		refusals_say(&refusals[(*probe)->index], error ? NULL : plan->images->notes, (*probe)->name);
	return error;
}

/*
 * The kernel looks at an instruction only when it sets the breakpoint, and then keeps its refusal to itself. So
 * the files are mapped here, and the events opened on this process, which it does tell.
 */
static bool is_accepted(const struct run_group *group, struct kernel_engine *holder)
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
			PUSH(&holder->perf.arena, &holder->perf.helpers, fd);
		else
			close_descriptor(&fd);
	}
	return accepted;
}

static struct error *drop_refused(struct kernel_engine *engine, size_t first, size_t end)
{
	struct run_group trial;
	TRY(signals_check_stop());
	TRY(run_group_begin(&trial, NULL));
	struct error *error = NULL;
	for (size_t number = first; number < end && !error; number++)
		if (!engine->lowered.events.items[engine->lowered.probes.items[number].event].in_kernel)
			error = define_probe(engine, &trial, number);
	bool accepted = error || is_accepted(&trial, NULL);
	TRY(error_join(error, run_group_end(&trial)));
	if (accepted)
		return NULL;
	if (end - first == 1) {
		FOR_EACH(site, &engine->lowered.probes.items[first].sites)
			TRY(coverage_refuse(&engine->engine.coverage, *site,
			                    "this kernel does not probe the instruction there"));
		return NULL;
	}
	TRY(drop_refused(engine, first, (first + end) / 2));
	return drop_refused(engine, (first + end) / 2, end);
}

/* Among uprobe events at one address, the kernel runs first the one that was opened last. */
static void open_backwards(struct kernel_engine *engine)
{
	for (size_t left = engine->lowered.events.count; left > 0; left--) {
		const char *name = private_event_name(&engine->arena, engine->group.name, left - 1);
		uint64_t id = 0;
		if (engine->lowered.events.items[left - 1].in_kernel)
			continue;
		error_free(event_id(engine->group.name, name, &id));
		PUSH(&engine->perf.arena, &engine->perf.helpers, id ? perf_open_on_self(id) : -1);
	}
}

static struct error *define_in_order(struct kernel_engine *engine)
{
	TRY(define_all(engine));
	if (lowered_has_events_at_one_address(&engine->lowered))
		open_backwards(engine);
	return NULL;
}

static struct error *define_and_try(struct kernel_engine *engine)
{
	TRY(define_in_order(engine));
	if (is_accepted(&engine->group, engine))
		return NULL;
	FOR_EACH(helper, &engine->perf.helpers)
		close_descriptor(helper);
	TRY(run_group_end(&engine->group));
	TRY(drop_refused(engine, 0, engine->lowered.probes.count));
	TRY(run_group_begin(&engine->group, NULL));
	return define_in_order(engine);
}

struct error *kernel_define(struct kernel_engine *engine)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct mapped {
		const struct image *image;
		void *memory;
	};
	VEC(struct mapped) files = { 0 };
	struct error *error = NULL;
	FOR_EACH(probe, &engine->lowered.probes) {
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
	error = error ? error : define_and_try(engine);
	FOR_EACH(file, &files)
		if (file->memory != MAP_FAILED)
			munmap(file->memory, (size_t)file->image->status.st_size);
	return error;
}

uint64_t kernel_count_misses(struct kernel_engine *engine)
{
	uint64_t total = 0;
	for (size_t event = 0; event < engine->lowered.events.count; event++) {
		if (!engine->lowered.events.items[event].in_kernel || engine->lowered.events.items[event].existing)
			continue;
		number_list misses =
			kprobe_misses(&engine->arena, private_event_name(&engine->arena, engine->group.name, event));
		FOR_EACH(count, &misses)
			total += *count;
	}
	return total;
}
