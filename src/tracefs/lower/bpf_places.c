#include "tracefs/lower/bpf_places.h"

#include "image/kernel/kernel.h"
#include "tracefs/bpf/place_finder.h"
#include "tracefs/lower/sampled_event.h"

/* Each takes an event of its own, which is slow to remove. */
enum { MOST_SOLITARY = 8 };

struct place_draft {
	struct private_probe probe;
	struct log_layout layout;
	struct assembly body;
	struct place_key keys[2];
	size_t key_count;
	bool in_kernel, after_return, is_solitary;
};

/* Where such a kprobe will fire is not known beforehand, as a module may be loaded again elsewhere. An
 * existing event is one place too. */
static bool is_solitary(const struct bpf_lowering *bpf, const struct site *site)
{
	enum image_kind kind = site_image(site)->kind;
	return site->event || kind == IMAGE_MODULE || (kind == IMAGE_KERNEL && bpf->kernel_bias == KERNEL_BIAS_UNKNOWN);
}

void bpf_places_begin(struct arena *arena, const struct plan *plan, struct bpf_lowering *bpf)
{
	bpf->keeps_words = ARENA_ARRAY(arena, bool, plan->last_id + 1);
	bpf->body.walker = ARENA_NEW(arena, struct walker_code);
	bpf->body.walker->arena = arena;
	size_t solitary = 0;
	const struct site *last = NULL;
	FOR_EACH(site, &plan->sites) {
		if (site_needs_saved_words(*site))
			bpf->keeps_words[(*site)->saved_words->id] = true;
		solitary += !(*site)->event && is_solitary(bpf, *site) && (!last || !sites_fire_together(last, *site));
		last = *site;
	}
	bpf->serves_solitary = solitary <= MOST_SOLITARY;
}

static bool reads_globals(const struct site *site)
{
	return capture_has_step(site->capture, STEP_ADDRESS);
}

bool site_is_beyond_bpf(const struct site *site)
{
	return site->event ? !site->event->is_tracepoint
	                   : site_image(site)->kind == IMAGE_MODULE && reads_globals(site);
}

static bool needs_more_than_sample(const struct bpf_lowering *bpf, const struct site *site)
{
	AUTO_ARENA struct arena arena = { 0 };
	step_gaps unreadable = sampled_event_unreadable(&arena, site);
	for (step_id id = 1; id <= site->capture->last; id++)
		if (unreadable[id])
			return true;
	return bpf->body.takes_stacks && capture_has_step(site->capture, STEP_STOP_UNLESS);
}

/*
 * While a tracepoint has any program, the kernel drops the hits that interrupt another program, for all of perf's
 * users. So it gets one only if a sample will not do.
 */
static bool serves_event(const struct bpf_lowering *bpf, const site_list *sites)
{
	bool is_needed = false;
	FOR_EACH(site, sites) {
		if (bpf->kernel_bias == KERNEL_BIAS_UNKNOWN && reads_globals(*site))
			return false;
		is_needed |= needs_more_than_sample(bpf, *site);
	}
	return is_needed;
}

bool bpf_can_serve(const struct bpf_lowering *bpf, const site_list *sites)
{
	FOR_EACH(site, sites)
		if (site_is_beyond_bpf(*site))
			return false;
	if (sites->items[0]->event)
		return serves_event(bpf, sites);
	return bpf->serves_solitary || !is_solitary(bpf, sites->items[0]);
}

step_gaps bpf_unreadable_steps(struct arena *arena, const struct site *site)
{
	return log_layout_add(arena, &(struct log_layout){ 0 }, site, false).unreadable;
}

/* Takes as many of the sites as fit in one body, and the first in any case. */
static void lay_out(struct arena *arena, const struct bpf_lowering *bpf, site_list sites, struct place_draft *place)
{
	struct site_log *logs = ARENA_ARRAY(arena, struct site_log, sites.count);
	place->layout = body_empty_layout(&bpf->body);
	place->probe.logs = logs;
	place->probe.sites = (site_list){ .items = sites.items };
	FOR_EACH(site, &sites) {
		struct log_layout grown = place->layout;
		bool keeps_words = (*site)->role == SITE_ENTRY && bpf->keeps_words[(*site)->state->id];
		logs[place->probe.sites.count] = log_layout_add(arena, &grown, *site, keeps_words);
		if (grown.is_full && place->probe.sites.count)
			return;
		place->layout = grown;
		place->probe.sites.count++;
	}
}

static void find_keys(const struct bpf_lowering *bpf, struct place_draft *place)
{
	const struct site *site = place->probe.sites.items[0];
	if (place->in_kernel) {
		place->keys[place->key_count++].address = site->address + bpf->kernel_bias;
		unsigned landing_pad = site_image(site)->arch->kernel.landing_pad_size;
		if (landing_pad)
			place->keys[place->key_count++].address = site->address + bpf->kernel_bias + landing_pad;
		return;
	}
	uint64_t offset = 0;
	error_free(image_file_offset(site_image(site), site->address, &offset)); /* its definition will say so */
	place->keys[place->key_count++] = place_key_in_file(site_image(site)->fd, offset);
}

/* The first `size` bytes, as a key that is the event's alone. */
static struct buf key_in_event(size_t event, const void *bytes, size_t size)
{
	struct buf key = { 0 };
	buf_add(&key, &event, sizeof(event));
	buf_add(&key, bytes, size);
	return key;
}

static struct buf key_of_body(size_t event, const struct assembly *body)
{
	return key_in_event(event, body->instructions.items, body->instructions.count * sizeof(struct bpf_insn));
}

static bool can_join(const struct bpf_lowering *bpf, const struct lowered *lowered, size_t index,
                     const struct place_draft *place)
{
	const struct private_event *event = &lowered->events.items[index];
	if (!event->code || event->in_kernel != place->in_kernel || event->after_return != place->after_return ||
	    event->is_solitary || place->is_solitary || event->probe_count >= MOST_PROBES_IN_EVENT)
		return false;
	for (size_t i = 0; i < place->key_count; i++) {
		AUTO_BUF struct buf key = key_in_event(index, &place->keys[i], sizeof(place->keys[i]));
		if (map_find(&bpf->keys, key.data, key.length))
			return false;
	}
	AUTO_BUF struct buf body = key_of_body(index, &place->body);
	return event->code->weight + place->layout.weight <= MOST_BODY_WEIGHT ||
	       map_find(&bpf->bodies, body.data, body.length);
}

static size_t find_event(struct arena *arena, struct lowered *lowered, const struct bpf_lowering *bpf,
                         const struct place_draft *place)
{
	for (size_t index = lowered_first_event_for(lowered, place->probe.sites.items[0]);
	     index < lowered->events.count; index++)
		if (can_join(bpf, lowered, index, place))
			return index;
	const struct traced_event *existing = place->probe.sites.items[0]->event;
	struct event_code *code = ARENA_NEW(arena, struct event_code);
	*code = (struct event_code){ .in_kernel = place->in_kernel,
		                     .after_return = place->after_return,
		                     .is_tracepoint = existing != NULL,
		                     .kernel_bias = bpf->kernel_bias };
	PUSH(arena, &lowered->events,
	     { .in_kernel = place->in_kernel,
	       .after_return = place->after_return,
	       .is_solitary = place->is_solitary,
	       .existing = existing,
	       .code = code });
	return lowered->events.count - 1;
}

static uint16_t share_body(struct arena *arena, struct bpf_lowering *bpf, struct event_code *code,
                           const struct place_draft *place)
{
	AUTO_BUF struct buf key = key_of_body(place->probe.event, &place->body);
	bool is_new;
	uint16_t *index = map_enter(arena, &bpf->bodies, key.data, key.length, sizeof(*index), &is_new);
	if (is_new) {
		struct assembly kept = { .arena = arena };
		asm_append(&kept, &place->body);
		*index = (uint16_t)code->bodies.count;
		PUSH(arena, &code->bodies, kept);
		code->weight += place->layout.weight;
	}
	return *index;
}

static void join(struct arena *arena, struct lowered *lowered, struct bpf_lowering *bpf, struct place_draft *place)
{
	place->probe.event = find_event(arena, lowered, bpf, place);
	struct private_event *event = &lowered->events.items[place->probe.event];
	struct event_code *code = event->code;
	const site_list *sites = &place->probe.sites;
	struct place_entry entry = { sites->items[0]->address, (uint32_t)lowered->probes.count,
		                     share_body(arena, bpf, code, place), (uint16_t)sites->count };
	for (size_t i = 0; i < place->key_count; i++) {
		AUTO_BUF struct buf key = key_in_event(place->probe.event, &place->keys[i], sizeof(place->keys[i]));
		map_add(arena, &bpf->keys, key.data, key.length);
		PUSH(arena, &code->places, { place->keys[i], entry });
		code->has_several_files |= !same_text(place->keys[i].descriptor, code->places.items[0].key.descriptor);
	}
	FOR_EACH(site, sites)
		code->takes_stack |= bpf->body.takes_stacks && site_takes_stack(*site);
	code->walks |= place->layout.walks;
	code->place_count = ++event->probe_count;
	PUSH(arena, &lowered->probes, place->probe);
}

void bpf_places_add(struct arena *arena, struct lowered *lowered, struct bpf_lowering *bpf, site_list sites,
                    uint64_t semaphore)
{
	while (sites.count) {
		AUTO_ARENA struct arena scratch = { 0 };
		const struct site *first = sites.items[0];
		struct place_draft place = { .probe.semaphore = semaphore,
			                     .in_kernel = site_image(first)->kind != IMAGE_PROGRAM,
			                     .after_return = first->after_return,
			                     .is_solitary = is_solitary(bpf, first) };
		lay_out(arena, bpf, sites, &place);
		place.body = body_compile(&scratch, &bpf->body, &place.probe.sites, place.probe.logs, &place.layout);
		find_keys(bpf, &place);
		slot_needs_include(&bpf->needs[place.in_kernel], &place.layout);
		join(arena, lowered, bpf, &place);
		sites.items += place.probe.sites.count;
		sites.count -= place.probe.sites.count;
	}
}
