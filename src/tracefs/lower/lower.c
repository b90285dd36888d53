#include "tracefs/lower/lower.h"

#include "tracefs/lower/bpf_places.h"
#include "tracefs/lower/definition.h"
#include "tracefs/lower/sampled_event.h"

/* Padding a hit with chunks costs time, so probes with none, a few and many stay apart. */
static unsigned chunk_class(const struct layout *layout)
{
	unsigned chunks = layout->counts[CHUNK_SECTION];
	return chunks == 0 ? 0 : chunks <= 2 ? 1 : 2;
}

static bool try_to_join(struct private_event *event, const struct private_event *wanted)
{
	struct layout merged = event->layout;
	if (event->code || event->existing || event->in_kernel != wanted->in_kernel ||
	    event->after_return != wanted->after_return || event->takes_stack != wanted->takes_stack ||
	    chunk_class(&merged) != chunk_class(&wanted->layout) ||
	    (merged.counts[CHUNK_SECTION] && merged.chunk_words != wanted->layout.chunk_words) ||
	    event->probe_count >= MOST_PROBES_IN_EVENT)
		return false;
	for (size_t section = 0; section < SECTIONS; section++)
		merged.counts[section] = MAX(merged.counts[section], wanted->layout.counts[section]);
	if (!layout_fits(&merged))
		return false;
	event->layout = merged;
	return true;
}

bool sites_fire_together(const struct site *left, const struct site *right)
{
	return sites_share_address(left, right) && left->after_return == right->after_return;
}

size_t lowered_first_event_for(const struct lowered *lowered, const struct site *site)
{
	const struct private_probe *last =
		lowered->probes.count ? &lowered->probes.items[lowered->probes.count - 1] : NULL;
	return last && sites_fire_together(last->sites.items[0], site) ? last->event : 0;
}

bool lowered_has_events_at_one_address(const struct lowered *lowered)
{
	for (size_t i = 1; i < lowered->probes.count; i++) {
		const struct private_probe *probe = &lowered->probes.items[i], *before = probe - 1;
		if (probe->event != before->event && sites_fire_together(probe->sites.items[0], before->sites.items[0]))
			return true;
	}
	return false;
}

static size_t join_event(struct arena *arena, struct lowered *lowered, const struct private_probe *probe,
                         bool with_stacks)
{
	const struct site *first = probe->sites.items[0];
	struct private_event wanted = { .in_kernel = site_image(first)->kind != IMAGE_PROGRAM,
		                        .after_return = first->after_return,
		                        .layout = probe->fields.needed };
	FOR_EACH(site, &probe->sites)
		wanted.takes_stack |= with_stacks && site_takes_stack(*site);
	size_t index = lowered_first_event_for(lowered, first);
	while (index < lowered->events.count && !try_to_join(&lowered->events.items[index], &wanted))
		index++;
	if (index == lowered->events.count)
		PUSH(arena, &lowered->events, wanted);
	lowered->events.items[index].probe_count++;
	return index;
}

/* The kernel insists that all probes at one address name the same semaphore. */
static uint64_t semaphore_of(const site_list *sites)
{
	FOR_EACH(site, sites)
		if ((*site)->semaphore)
			return (*site)->semaphore;
	return 0;
}

/* Takes from the front of `sites` those that are like the first. */
static site_list take_alike(site_list *sites, bool (*are_alike)(const struct site *left, const struct site *right))
{
	site_list alike = { .items = sites->items };
	while (alike.count < sites->count && are_alike(alike.items[0], alike.items[alike.count]))
		alike.count++;
	*sites = (site_list){ .items = sites->items + alike.count, .count = sites->count - alike.count };
	return alike;
}

static bool share_spec(const struct site *left, const struct site *right)
{
	return left->probe == right->probe;
}

static void add_with_fields(struct arena *arena, struct lowered *lowered, site_list sites, uint64_t semaphore,
                            bool with_stacks)
{
	while (sites.count) {
		struct private_probe probe = { .sites = take_alike(&sites, share_spec), .semaphore = semaphore };
		probe.fields = fields_assign(arena, &probe.sites, lowered->coverage->plan->string_size);
		probe.event = join_event(arena, lowered, &probe, with_stacks);
		PUSH(arena, &lowered->probes, probe);
	}
}

static void add_sampled(struct arena *arena, struct lowered *lowered, site_list sites, bool with_stacks)
{
	FOR_EACH(site, &sites)
		lowered->coverage->unreadable[(*site)->id] = sampled_event_unreadable(arena, *site);
	PUSH(arena, &lowered->events,
	     { .in_kernel = true,
	       .takes_stack = with_stacks,
	       .existing = sites.items[0]->event,
	       .sampled_sites = sites });
}

struct lowered plan_lower(struct arena *arena, struct coverage *coverage, bool with_stacks, struct bpf_lowering *bpf)
{
	struct lowered lowered = { .coverage = coverage };
	if (bpf)
		bpf_places_begin(arena, coverage->plan, bpf);
	for (site_list rest = coverage->plan->sites; rest.count;) {
		site_list here = take_alike(&rest, sites_share_address);
		uint64_t semaphore = semaphore_of(&here);
		while (here.count) {
			site_list together = take_alike(&here, sites_fire_together);
			if (bpf && bpf_can_serve(bpf, &together))
				bpf_places_add(arena, &lowered, bpf, together, semaphore);
			else if (together.items[0]->event)
				add_sampled(arena, &lowered, together, with_stacks);
			else
				add_with_fields(arena, &lowered, together, semaphore, with_stacks);
		}
	}
	FOR_EACH(probe, &lowered.probes)
		for (size_t i = 0; i < probe->sites.count; i++)
			coverage->unreadable[probe->sites.items[i]->id] =
				probe->logs ? probe->logs[i].unreadable : probe->fields.by_site[i].unreadable;
	return lowered;
}

const char *private_event_name(struct arena *arena, const char *group, size_t event)
{
	return arena_printf(arena, "%s_%zu", group, event);
}

const struct site *private_probe_site(const struct lowered *lowered, size_t number)
{
	FOR_EACH(site, &lowered->probes.items[number].sites)
		if (coverage_has(lowered->coverage, *site))
			return *site;
	return NULL;
}

static struct error *add_line(struct arena *arena, struct definition definition, const char *fields, string_list *lines)
{
	const char *line;
	definition.fields = fields;
	TRY(definition_line(arena, &definition, &line));
	PUSH(arena, lines, line);
	return NULL;
}

struct error *private_probe_lines(struct arena *arena, const struct lowered *lowered, size_t number, const char *group,
                                  bool by_path, string_list *lines)
{
	const struct private_probe *probe = &lowered->probes.items[number];
	const struct site *site = private_probe_site(lowered, number);
	if (!site || site->event)
		return NULL;
	struct image *image = site_image(site);
	const struct layout *layout = &lowered->events.items[probe->event].layout;
	struct definition definition = {
		.group = group,
		.name = private_event_name(arena, group, probe->event),
		.image = image,
		.path = by_path && definition_path_is_plain(image->path) ? image->path
		                                                         : definition_path_by_descriptor(arena, image),
		.address = site->address,
		.semaphore = probe->semaphore,
		.after_return = site->after_return,
	};
	if (probe->logs)
		return add_line(arena, definition, "", lines);
	const char *fields = layout_text(arena, layout, image->arch, (uint32_t)number, probe->fields.texts, 0);
	if (!probe->fields.has_canaries)
		return add_line(arena, definition, fields, lines);
	/* The poison probe must run first. At one address the probe defined last does, except after a return. */
	const string_list nothing[SECTIONS] = { 0 };
	const char *poison =
		layout_text(arena, layout, image->arch, (uint32_t)number | POISON_PROBE_FLAG, nothing, CANARY_POISON);
	TRY(add_line(arena, definition, site->after_return ? poison : fields, lines));
	return add_line(arena, definition, site->after_return ? fields : poison, lines);
}
