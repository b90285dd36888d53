#include "probe/plan/coverage.h"

#include "base/notebook.h"

struct coverage coverage_of(struct arena *arena, const struct plan *plan)
{
	struct coverage coverage = { .plan = plan,
		                     .is_dropped = ARENA_ARRAY(arena, bool, plan->group_count),
		                     .groups_left = ARENA_ARRAY(arena, size_t, plan->probes.count),
		                     .unreadable = ARENA_ARRAY(arena, step_gaps, plan->last_id + 1) };
	AUTO_FREE bool *is_counted = xalloc(plan->group_count * sizeof(*is_counted));
	FOR_EACH(site, &plan->sites) {
		if ((*site)->role == SITE_NONLOCAL_EXIT)
			continue;
		coverage.groups_left[(*site)->probe->index] += !is_counted[(*site)->group];
		is_counted[(*site)->group] = true;
	}
	return coverage;
}

bool coverage_drop(struct coverage *coverage, const struct site *site)
{
	size_t *left = &coverage->groups_left[site->probe->index];
	if (coverage_has(coverage, site) && site->role != SITE_NONLOCAL_EXIT)
		--*left;
	coverage->is_dropped[site->group] = true;
	return *left > 0;
}

/* Under a glob, what is inlined in a function shares its group. */
static const char *functions_in_group(struct arena *arena, const struct plan *plan, const struct site *refused)
{
	string_list names = { 0 };
	PUSH(arena, &names, refused->func);
	FOR_EACH(site, &plan->sites)
		if ((*site)->group == refused->group && (*site)->info && !string_list_has(&names, (*site)->func))
			PUSH(arena, &names, (*site)->func);
	return names_joined(arena, &names, SIZE_MAX);
}

struct error *coverage_refuse(struct coverage *coverage, const struct site *site, const char *why)
{
	if (!coverage_has(coverage, site))
		return NULL;
	AUTO_ARENA struct arena arena = { 0 };
	const char *where = site_describe(&arena, site);
	if (site->role == SITE_NONLOCAL_EXIT) {
		coverage_drop(coverage, site);
		note_about(coverage->plan->images->notes, NOTE_FOR_RECORDING, where,
		           ": cannot be probed, so the calls that it leaves are found out late: %s", why);
		return NULL;
	}
	if (coverage_drop(coverage, site)) {
		unsigned line = site_own_line(site);
		note_about(coverage->plan->images->notes, NOTE_FOR_RECORDING,
		           line ? arena_printf(&arena, "line %u of %s (at %s)", line, site->func, where)
		                : arena_printf(&arena, "%s (at %s)", functions_in_group(&arena, coverage->plan, site),
		                               where),
		           ": skipped, so these hits of %s will be missing: %s", site->probe->name, why);
		return NULL;
	}
	return probe_error(site->probe, error_hint(error_new("cannot probe %s: %s", where, why),
	                                           site->is_fixed ? "choose another instruction"
	                                                          : "probe another place near it, or fewer values"));
}
