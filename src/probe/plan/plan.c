#include "probe/plan/plan.h"

const struct reason reason_unwanted = { REASON_UNREACHABLE, NOTE_UNREACHABLE ": no table shows it" };

const char *site_describe(struct arena *arena, const struct site *site)
{
	const struct host_function *host = &site->host;
	if (site->role == SITE_NONLOCAL_EXIT)
		return arena_printf(arena, "%s (for unfinished calls)", site->func);
	if (site->address == host->entry)
		return host->name;
	if (site->address < host->entry)
		return arena_printf(arena, "0x%" PRIx64 " (in %s)", site->address, host->name);
	return arena_printf(arena, "%s+0x%" PRIx64, host->name, site->address - host->entry);
}

unsigned site_own_line(const struct site *site)
{
	if (site->role == SITE_BYPASS)
		site = site->cancels;
	return site->role == SITE_HIT && site->info->shows_place ? site->info->line : 0;
}

/* A scope's call is open at every other site of its first and last instructions, and over where it comes back to. */
static unsigned turn_of(const struct site *site)
{
	if (site->role == SITE_NONLOCAL_EXIT)
		return 0;
	if (!site->probe->is_scope)
		return 2;
	return site->role <= SITE_ENTRY ? 1 : 3;
}

int site_compare(const void *left, const void *right)
{
	const struct site *a = *(const struct site *const *)left, *b = *(const struct site *const *)right;
	int order = site_image(a) == site_image(b) ? 0 : strcmp(site_image(a)->path, site_image(b)->path);
	order = order ? order : compare_u64((uintptr_t)site_image(a), (uintptr_t)site_image(b));
	order = order ? order : compare_u64(a->address, b->address);
	order = order ? order : compare_u64(a->after_return, b->after_return);
	order = order ? order : compare_u64(turn_of(a), turn_of(b));
	order = order ? order : compare_u64(a->probe->index, b->probe->index);
	order = order ? order : compare_u64(a->role, b->role);
	return order ? order : compare_u64(a->id, b->id);
}

site_list plan_sites_at(const struct plan *plan, size_t first)
{
	site_list sites = { .items = plan->sites.items + first };
	while (first + sites.count < plan->sites.count && sites_share_address(sites.items[0], sites.items[sites.count]))
		sites.count++;
	return sites;
}

struct error *probe_error(const struct probe *probe, struct error *error)
{
	const struct spec *spec = probe->request->spec;
	return config_locate(probe->request, error_at(error, spec->text, spec->place.span));
}
