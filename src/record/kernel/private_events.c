#include "record/kernel/private_events.h"

#include "image/kernel/kernel.h"
#include "record/kernel/zeros.h"
#include "record/perf/samples.h"
#include "record/perf/sources.h"
#include "record/perf/tracepoint.h"
#include "record/session/pairing.h"
#include "tracefs/formats.h"
#include "tracefs/lower/raw_hit.h"
#include "tracefs/lower/sampled_event.h"
#include "tracefs/tracefs.h"

struct private_hit {
	struct raw_hit raw;
	struct kernel_engine *engine;
	const struct firing *firing;
};

static void add_existing(struct kernel_part *part, const struct private_event *event)
{
	struct source *source =
		sources_add_existing(&part->engine->perf, SOURCE_PRIVATE, event->existing, event->takes_stack);
	source->event = event;
	source->part = part;
	source->is_silent = event->code != NULL;
}

static struct error *add_private(struct kernel_part *part, size_t index)
{
	const struct private_event *event = &part->lowered.events.items[index];
	const char *name = private_event_name(&part->engine->arena, part->group.name, index);
	if (!event_exists(part->group.name, name))
		return NULL; /* the kernel refused all its places */
	struct traced_event format;
	TRY(event_format_read(&part->engine->arena, part->group.name, name, &format));
	struct source *source =
		sources_add(&part->engine->perf, SOURCE_PRIVATE, "the run's probes", PERF_TYPE_TRACEPOINT, format.id);
	source->event = event;
	source->part = part;
	source->is_uprobe = !event->in_kernel;
	source->is_silent = event->code != NULL;
	if (source->is_silent)
		return NULL;

	if (!format.fields.count || !same_text(format.fields.items[0].name, PROBE_NUMBER_FIELD))
		return error_new("the kernel made %s with other fields than were asked for", name);
	if (event->in_kernel)
		source->filter =
			arena_printf(&part->engine->arena, PROBE_NUMBER_FIELD " < %" PRIu32, POISON_PROBE_FLAG);
	source->fields_at = format.fields.items[0].offset;
	source->largest_record += layout_size(&event->layout);
	if (event->takes_stack)
		source_take_stacks(&part->engine->perf, source, event->in_kernel);
	return NULL;
}

struct error *private_events_add(struct kernel_part *part)
{
	for (size_t i = 0; i < part->lowered.events.count; i++) {
		if (part->lowered.events.items[i].existing)
			add_existing(part, &part->lowered.events.items[i]);
		else
			TRY(add_private(part, i));
	}
	return NULL;
}

static const struct reason *judge_zeros(const struct raw_hit *raw, uint64_t address)
{
	const struct private_hit *hit = CONTAINER_OF(raw, const struct private_hit, raw);
	return kernel_judge_zeros(hit->engine, hit->firing->thread->process, hit->firing->time, address);
}

static struct error *fire_existing(struct kernel_part *part, const struct private_event *event,
                                   const struct sample *sample, const struct firing *firing)
{
	struct sampled_event sampled;
	sampled_event_init(&sampled, sample->raw, sample->raw_size);
	FOR_EACH(site, &event->sampled_sites) {
		sampled.unreadable = part->coverage->unreadable[(*site)->id];
		TRY(site_fire(part->engine->engine.session, *site, firing, &sampled.reader, 0));
	}
	return NULL;
}

struct error *private_events_fire(struct perf_events *perf, const struct source *source, const struct sample *sample,
                                  struct firing firing, struct stack_source *stack)
{
	enum { PROBE_ADDRESS_AT = 8 };
	struct kernel_part *part = source->part;
	struct session *session = perf->engine->session;
	if (sample->raw && source->event->existing)
		return fire_existing(part, source->event, sample, &firing);
	if (!sample->raw || sample->raw_size < source->fields_at + layout_size(&source->event->layout))
		return NULL;
	uint64_t number = read_number(sample->raw + source->fields_at, PROBE_NUMBER_SIZE);
	if (number >= part->lowered.probes.count)
		return NULL;
	const struct private_probe *probe = &part->lowered.probes.items[number];
	if (samples_discard_if_doubted(session, probe->sites.items[0], firing.time))
		return NULL;
	uint64_t address = read_number(sample->raw + PROBE_ADDRESS_AT, 8), linked = probe->sites.items[0]->address;
	uint64_t bias = source->event->in_kernel ? kernel_bias_from_hit(address, linked) : address - linked;
	struct private_hit hit = { .engine = part->engine, .firing = &firing };
	hit.raw = (struct raw_hit){ raw_hit_reader,         sample->raw + source->fields_at,
		                    &source->event->layout, &probe->fields,
		                    .bias = bias,           .judge_zeros = judge_zeros };
	stack->starts_at_return = source->event->after_return;
	stack->probed_at = source->event->after_return ? 0 : address;
	for (size_t i = 0; i < probe->sites.count; i++) {
		hit.raw.site = &probe->fields.by_site[i];
		if (coverage_has(part->coverage, probe->sites.items[i]) &&
		    !engine_hides(perf->engine, probe->sites.items[i], firing.thread->process))
			TRY(site_fire(session, probe->sites.items[i], &firing, &hit.raw.reader, bias));
	}
	return NULL;
}
