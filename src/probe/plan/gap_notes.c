#include "probe/plan/gap_notes.h"

#include "base/notebook.h"
#include "base/text.h"

struct gap {
	const char *name;
	const struct reason *reason;
	const struct site *site; /* one of those that have it */
	bool wholly;
	size_t whole_elements; /* before the gap, in an array whose length is known only at the hit; else 0 */
	size_t sites;
};

enum { GAPS_NAMED = 6 };

struct gaps {
	struct gap named[GAPS_NAMED];
	size_t count, others, sites;
};

static void count_gap(struct gaps *gaps, struct gap gap)
{
	size_t i = 0;
	while (i < gaps->count && !same_text(gaps->named[i].name, gap.name))
		i++;
	if (i < gaps->count) {
		gaps->named[i].sites++;
		gaps->named[i].whole_elements = MIN(gaps->named[i].whole_elements, gap.whole_elements);
	} else if (i < GAPS_NAMED) {
		gaps->named[gaps->count++] = gap;
	} else {
		gaps->others++;
	}
}

static size_t count_whole_elements(const struct emit *emit, step_gaps gaps)
{
	if (emit->kind != EMIT_GROUP || emit->group.length == NO_STEP || gaps[emit->group.length])
		return 0;
	bool wholly;
	for (size_t i = 0; i < emit->group.count; i++)
		if (emit_first_gap(&emit->group.parts[i], gaps, &wholly))
			return i;
	return 0;
}

/* The values that a call saved lack what they lack at `entry`. */
static void count_gaps(const struct coverage *coverage, const struct site *site, const struct site *entry,
                       struct gaps *gaps)
{
	AUTO_ARENA struct arena arena = { 0 };
	step_gaps here = capture_gaps(&arena, site->capture, coverage->unreadable[site->id]);
	step_gaps at_entry = entry ? capture_gaps(&arena, entry->capture, coverage->unreadable[entry->id]) : NULL;
	gaps->sites++;
	for (size_t i = 0; i < site->capture->emit_count; i++) {
		const struct emit *emit = &site->capture->emits[i];
		struct gap gap = { .name = emit->shape->name, .site = site, .sites = 1 };
		bool is_saved = emit->kind == EMIT_SAVED && entry;
		if (is_saved)
			emit = &entry->capture->emits[emit->saved_index];
		gap.reason = emit_first_gap(emit, is_saved ? at_entry : here, &gap.wholly);
		gap.whole_elements = count_whole_elements(emit, is_saved ? at_entry : here);
		if (gap.reason && gap.reason != &reason_unwanted)
			count_gap(gaps, gap);
	}
}

static const char *describe_gap(struct arena *arena, const struct gap *gap, size_t sites)
{
	return arena_printf(arena, "%s'%s'%s", gap->wholly ? "" : "part of ", gap->name,
	                    sites > 1 ? arena_printf(arena, " (%zu of %zu sites)", gap->sites, sites) : "");
}

/* Empty unless `first` is the first with its reason. */
static string_list gaps_like(struct arena *arena, const struct gaps *gaps, const struct gap *first)
{
	string_list names = { 0 };
	for (const struct gap *gap = gaps->named; gap < gaps->named + gaps->count; gap++) {
		if (!reason_equal(gap->reason, first->reason) || gap->whole_elements != first->whole_elements)
			continue;
		if (gap < first)
			break;
		PUSH(arena, &names, describe_gap(arena, gap, gaps->sites));
	}
	return names;
}

static void say_gaps(const struct plan *plan, const struct probe *probe, const struct gaps *gaps)
{
	AUTO_ARENA struct arena arena = { 0 };
	for (const struct gap *gap = gaps->named; gap < gaps->named + gaps->count; gap++) {
		string_list names = gaps_like(&arena, gaps, gap);
		const char *cure = "";
		if (gap->reason == &reason_optimized_out)
			cure = arena_printf(&arena, "; try another line%s", gap->site->host.less_optimisation);
		const char *when = "";
		if (gap->whole_elements)
			when = arena_printf(&arena, " if it has more than %zu element%s", gap->whole_elements,
			                    plural(gap->whole_elements));
		if (names.count)
			note_about(
				plan->images->notes, NOTE_FOR_USER,
				arena_printf(&arena, "%s at %s", names_joined(&arena, &names, GAPS_NAMED), probe->name),
				" cannot be read%s (%s)%s", when, gap->reason->text, cure);
	}
	if (gaps->others)
		note_about(
			plan->images->notes, NOTE_FOR_USER,
			arena_printf(&arena, "%zu more value%s at %s", gaps->others, plural(gaps->others), probe->name),
			" cannot be read either; each is marked in its hits");
}

/* By the id of each entry state, the first site that saves it. */
static const struct site **first_entries(struct arena *arena, const struct plan *plan)
{
	const struct site **entries = ARENA_ARRAY(arena, const struct site *, plan->last_id + 1);
	FOR_EACH(site, &plan->sites) {
		if ((*site)->role != SITE_ENTRY)
			continue;
		const struct site **first = &entries[(*site)->state->id];
		if (!*first || (*site)->id < (*first)->id)
			*first = *site;
	}
	return entries;
}

void coverage_note_gaps(const struct coverage *coverage)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct plan *plan = coverage->plan;
	struct gaps *by_probe = ARENA_ARRAY(&arena, struct gaps, plan->probes.count);
	struct map counted = { 0 };
	const struct site **entries = first_entries(&arena, plan);
	FOR_EACH(each, &plan->sites) {
		const struct site *site = *each;
		if ((site->role != SITE_HIT && site->role != SITE_RETURN) || site->probe->is_scope ||
		    !coverage_has(coverage, site) || !map_add(&arena, &counted, POINTER_KEY(site->info)))
			continue;
		count_gaps(coverage, site, site->state ? entries[site->state->id] : NULL,
		           &by_probe[site->probe->index]);
	}
	FOR_EACH(site, &plan->watchpoints)
		count_gaps(coverage, *site, NULL, &by_probe[(*site)->probe->index]);
	for (size_t i = 0; i < plan->probes.count; i++)
		say_gaps(plan, plan->probes.items[i], &by_probe[i]);
	notes_say_waiting(plan->images->notes);
}
