#include "record/kernel/lowering.h"

#include <stdlib.h>

#include "base/notebook.h"
#include "record/engine/signals.h"
#include "tracefs/lower/abilities.h"
#include "tracefs/lower/bpf_places.h"

#define NOT_WANTED "--no-bpf was given"
#define NOT_EVERYWHERE \
	"it serves only a few addresses in modules, or in a kernel that hides its addresses, and no place that reads " \
	"their globals"

static bool has_cut_strings(const struct plan *plan, const struct private_probe *probe)
{
	return probe->fields.string_size < plan->string_size && probe->fields.needed.counts[CHUNK_SECTION];
}

static bool bpf_reads_more(const struct site *site, step_gaps unreadable)
{
	AUTO_ARENA struct arena arena = { 0 };
	step_gaps with_bpf = NULL;
	for (step_id id = 1; id <= site->capture->last; id++) {
		if (!unreadable[id])
			continue;
		with_bpf =
			with_bpf ? with_bpf : capture_gaps(&arena, site->capture, bpf_unreadable_steps(&arena, site));
		if (!with_bpf[id])
			return true;
	}
	return false;
}

/* Says where strings are cut, and returns whether BPF would have read more. */
static bool note_fetches(const struct lowered *lowered)
{
	const struct plan *plan = lowered->coverage->plan;
	bool costs_a_value = false;
	FOR_EACH(probe, &lowered->probes) {
		if (probe->logs)
			continue;
		if (has_cut_strings(plan, probe))
			note_about(plan->images->notes, NOTE_FOR_USER, probe->sites.items[0]->probe->name,
			           ": to fit the kernel's %u bytes a hit, strings are cut at %zu bytes; ask for fewer",
			           fetch_max_bytes(), probe->fields.string_size);
		costs_a_value |= has_cut_strings(plan, probe);
		for (size_t i = 0; i < probe->sites.count && !costs_a_value; i++)
			costs_a_value = bpf_reads_more(probe->sites.items[i], probe->fields.by_site[i].unreadable);
	}
	FOR_EACH(event, &lowered->events)
		FOR_EACH(site, &event->sampled_sites)
			costs_a_value |= (*site)->event->is_tracepoint &&
			                 bpf_reads_more(*site, lowered->coverage->unreadable[(*site)->id]);
	return costs_a_value;
}

static void note_cost(const struct notes *notes, const char *cause, const char *cure)
{
	note(notes, "BPF would read more than tracefs's own fetches do, but %s%s%s", cause, cure ? "; " : "",
	     cure ? cure : "");
}

static struct lowered lower_to_fetches(struct arena *arena, const struct run_options *options,
                                       struct coverage *coverage, const struct error *why)
{
	const struct notes *notes = coverage->plan->images->notes;
	struct lowered lowered = plan_lower(arena, coverage, options->takes_stacks, NULL);
	bool costs_a_value = note_fetches(&lowered);
	if (why && why->cause == CAUSE_OWN_BUG)
		note(notes, "%s, so tracefs's own fetches serve; %s", why->message, why->hint);
	else if (costs_a_value)
		note_cost(notes, why ? why->message : NOT_WANTED, why ? why->hint : NULL);
	return lowered;
}

/* Fetches are as exact for registers, the frame and globals, if no hit is dropped. */
static bool gains_from_bpf(const struct site *site, size_t string_size)
{
	const struct capture *capture = site->capture;
	for (const struct step *step = capture->steps + 1; step <= capture->steps + capture->last && !site->event;
	     step++)
		if (step->kind == STEP_STOP_UNLESS || step->kind == STEP_COPY ||
		    (step->kind == STEP_LOAD && !step->load.cannot_fault))
			return true;
	AUTO_ARENA struct arena arena = { 0 };
	return bpf_reads_more(site, kernel_abilities_without_bpf.unreadable_steps(&arena, site, string_size));
}

/*
 * BPF takes a quarter off the cost of a uprobe's hit. But the kernel takes some 50 ms to let go of each plan's
 * programs, and verifies each site: so a quick look, a late run and a wide glob are better off without.
 */
static bool is_bpf_quicker(const struct run_options *options, const struct plan *plan)
{
	enum { MOST_SITES = 64 };
	FOR_EACH(site, &plan->sites)
		if (site_image(*site)->kind != IMAGE_PROGRAM)
			return false;
	return options->may_have_many_hits && !options->is_late && plan->sites.count && plan->sites.count <= MOST_SITES;
}

static bool is_bpf_worthwhile(const struct run_options *options, const struct plan *plan)
{
	if (options->takes_stacks || is_bpf_quicker(options, plan) || same_text(getenv("PROBECTL_BPF"), "always"))
		return true;
	FOR_EACH(site, &plan->sites)
		if (gains_from_bpf(*site, plan->string_size))
			return true;
	return false;
}

struct error *kernel_lower(struct kernel_part *part)
{
	const struct run_options *options = part->engine->engine.options;
	bool tries_bpf = !options->avoids_bpf && is_bpf_worthwhile(options, part->coverage->plan);
	struct error *error = tries_bpf ? programs_load(&part->programs, &part->engine->arena, &part->lowered) : NULL;
	struct error *stop = signals_check_stop();
	if (!stop && (error || !tries_bpf))
		part->lowered = lower_to_fetches(&part->engine->arena, options, part->coverage, error);
	else if (!stop && note_fetches(&part->lowered))
		note_cost(part->coverage->plan->images->notes, NOT_EVERYWHERE,
		          "probe fewer, and read the globals elsewhere");
	error_free(error);
	return stop;
}

struct lowered kernel_lower_for_show(struct arena *arena, const struct run_options *options, struct coverage *coverage)
{
	if (options->avoids_bpf)
		return lower_to_fetches(arena, options, coverage, NULL);
	struct lowered lowered = plan_lower(arena, coverage, options->takes_stacks, NULL);
	FOR_EACH(site, &coverage->plan->sites)
		coverage->unreadable[(*site)->id] =
			kernel_abilities.unreadable_steps(arena, *site, coverage->plan->string_size);
	return lowered;
}
