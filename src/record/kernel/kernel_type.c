#include "record/kernel/kernel_type.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "image/kernel/kernel.h"
#include "record/engine/huge_pages.h"
#include "record/kernel/lowering.h"
#include "record/kernel/watches.h"
#include "tracefs/lower/abilities.h"
#include "tracefs/lower/definition.h"
#include "tracefs/perf_event.h"
#include "tracefs/tracefs.h"

/* Events of several addresses, and constants as fields, came with 5.4. */
static struct error *check_version(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (kernel_is_at_least(5, 4))
		return NULL;
	return error_hint(
		error_new("the kernel engine needs Linux 5.4, and this is %s", kernel_release(&arena)),
		"use --engine ptrace; or, if the kernel has newer tracing than its number says, --engine kernel");
}

/* It counts in the kernel too, so it takes the privilege that a probe's event does. */
static struct error *check_perf_events(void)
{
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1 };
	AUTO_CLOSE int fd = perf_open(&dummy, 0, -1);
	if (fd >= 0)
		return NULL;
	struct error *error = perf_open_error(errno, "a perf event");
	if (geteuid() == 0)
		return error;
	return error_hint(error, "kernel.perf_event_paranoid is %ld; run probectl with sudo",
	                  file_read_number("/proc/sys/kernel/perf_event_paranoid", 2));
}

static struct error *check_features(bool needs_uprobes)
{
	TRY(tracefs_open(true));
	if (needs_uprobes)
		TRY(tracefs_need(FAMILY_UPROBE));
	return check_perf_events();
}

/* Whoever asks for it by name may know that the kernel has newer tracing than its number says. */
static struct error *check(const struct run_options *options, const struct planner *planner)
{
	if (!options->engine)
		TRY(check_version());
	if (options->watches_variables)
		TRY(kernel_watches_check());
	bool needs_uprobes = options->is_late;
	FOR_EACH(located, &planner->located)
		needs_uprobes |= (*located)->probe.image->kind == IMAGE_PROGRAM;
	return check_features(needs_uprobes);
}

static const struct abilities *abilities_now(const struct run_options *options, bool is_dry_run)
{
	bool has_bpf = !options->avoids_bpf && (is_dry_run || loader_is_likely_to_work());
	return has_bpf ? &kernel_abilities : &kernel_abilities_without_bpf;
}

static struct error *foresee_harm(const struct run_options *options, const struct planner *planner)
{
	const struct image *last = NULL;
	FOR_EACH(located, &planner->located) {
		struct image *image = (*located)->probe.image;
		if ((*located)->probe.request->spec->place.kind == PLACE_EVENT)
			TRY(kernel_check_running(image));
		if (image->kind != IMAGE_PROGRAM || (*located)->probe.request->spec->place.kind == PLACE_WRITE)
			continue;
		FOR_EACH(match, &(*located)->matches)
			TRY(definition_check(image, match->point.address, match->sdt ? match->sdt->semaphore : 0));
		if (options->command.argv && image != last)
			TRY(huge_pages_foresee(&options->command, image));
		last = image;
	}
	return NULL;
}

static struct error *check_bpf(void)
{
	TRY(loader_check(PROGRAM_UPROBE));
	CLEANUP(kernel_structs_free) struct kernel_structs structs = { 0 };
	kernel_offset(&structs, "trace_uprobe", "offset");
	return structs.problem
	               ? error_hint(error_new("%s", structs.problem), "tracefs's own fetches serve, and read less")
	               : NULL;
}

static bool examine(struct checkup *checkup)
{
	struct arena *arena = &checkup->images->arena;
	bool works = checkup_add_outcome(checkup, "kernel", check_version(),
	                                 arena_printf(arena, "Linux %s", kernel_release(arena)));
	if (checkup_add_outcome(checkup, "tracefs", tracefs_open(true), "probes can be defined")) {
		works &= checkup_add_outcome(checkup, "uprobes", tracefs_need(FAMILY_UPROBE), "programs can be probed");
		checkup_add_outcome(checkup, "kprobes", tracefs_need(FAMILY_KPROBE), "the kernel can be probed");
		checkup_add_outcome(checkup, "BPF", check_bpf(),
		                    "any value can be fetched, and conditions are judged in the kernel");
	} else {
		works = false;
	}
	return checkup_add_outcome(checkup, "perf events", check_perf_events(), "hits can be read") && works;
}

static struct error *describe(struct arena *arena, const struct run_options *options, struct coverage *coverage,
                              string_list *lines)
{
	struct lowered lowered = kernel_lower_for_show(arena, options, coverage);
	for (size_t number = 0; number < lowered.probes.count; number++)
		TRY(private_probe_lines(arena, &lowered, number, "probectl", true, lines));
	FOR_EACH(event, &lowered.events)
		if (event->existing)
			PUSH(arena, lines, event->existing->name);
	return NULL;
}

static struct error *create(const struct plan *plan, struct engine **engine)
{
	(void)plan;
	*engine = kernel_engine_new();
	return NULL;
}

const struct engine_type kernel_engine_type = {
	.abilities = &kernel_abilities,
	.has_perf_events = true,
	.probes_outlast_halt = true,
	.fatal_trap_cure = "use --engine ptrace",
	.abilities_now = abilities_now,
	.check = check,
	.foresee_harm = foresee_harm,
	.examine = examine,
	.describe = describe,
	.create = create,
};
