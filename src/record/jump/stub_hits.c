#include "record/jump/stub_hits.h"

#include "record/perf/samples.h"
#include "record/session/pairing.h"

struct logged_thread {
	struct stub_hit hit;
	const struct patched_space *patched;
};

static void restore_code(const struct stub_hit *hit, uint64_t address, void *bytes, size_t size)
{
	FOR_EACH(stubs, &CONTAINER_OF(hit, const struct logged_thread, hit)->patched->stubs)
		if (*stubs)
			stubs_hide(*stubs, address, bytes, size);
}

struct copied_thread {
	struct machine machine;
	struct copied_frame frame;
	struct copied_stack stack;
	uint64_t pc;
};

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	const struct copied_thread *thread = CONTAINER_OF(machine, const struct copied_thread, machine);
	if (word || (number >= COPIED_REGISTERS && number != arch_of_host()->pc))
		return &reason_unreachable;
	*value = number < COPIED_REGISTERS ? thread->frame.registers[number] : thread->pc;
	return NULL;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	return copied_stack_read(&CONTAINER_OF(machine, const struct copied_thread, machine)->stack, address, bytes,
	                         size);
}

static void copy_thread(struct copied_thread *thread, const struct stubs *stubs, const struct stub_record *record)
{
	size_t index = place_index(record->place);
	*thread = (struct copied_thread){ .machine = { .read_register = read_register, .read_memory = read_memory },
		                          .pc = stubs->bias + stubs->file->traced->breakpoints.items[index].address };
	memcpy(&thread->frame, (const char *)record + stubs->plans[index]->layout.frame_at, sizeof(thread->frame));
	const char *bytes = stub_copied(record, thread->frame.stack);
	thread->stack = (struct copied_stack){ thread->frame.stack_start, (const uint8_t *)bytes,
		                               bytes ? thread->frame.stack.size : 0 };
}

void stub_hits_count_filtered(struct session *session, struct hit_source *source, struct filtered_hits counts)
{
	counts.filtered = MAX(counts.filtered, source->counted.filtered);
	counts.unjudged = MAX(counts.unjudged, source->counted.unjudged);
	session->totals.filtered += counts.filtered - source->counted.filtered;
	session->totals.unjudged += counts.unjudged - source->counted.unjudged;
	source->counted = counts;
}

void stub_hits_note_damage(struct session *session, struct hit_source *source)
{
	source->ring.is_damaged = false;
	session_distrust(session, (struct loss_window){ session->now, monotonic_ns(), 1 });
	session_note(session,
	             "process %d has written over its ring, so some hits are lost and others may be wrong; "
	             "it has a wild pointer, which --engine ptrace is safe from",
	             source->pid);
}

/* NULL if no stub can have written the record. */
static const struct stubs *stubs_of(const struct hit_source *source, const struct stub_record *record)
{
	size_t number = record->place >> PLACE_BITS, index = place_index(record->place);
	const struct stubs *stubs = number < source->patched->stubs.count ? source->patched->stubs.items[number] : NULL;
	const struct stub_plan *plan =
		stubs && index < stubs->file->traced->breakpoints.count ? stubs->plans[index] : NULL;
	return plan && record->size >= plan->layout.fixed_size ? stubs : NULL;
}

static struct error *fire_sites(struct engine *engine, const struct hit_source *source, const struct stubs *stubs,
                                const struct stub_record *record, struct firing *firing)
{
	const struct stub_plan *plan = stubs->plans[place_index(record->place)];
	struct logged_thread logged = { { stub_hit_reader, record, NULL, stubs->bias, NULL,
		                          source->patched->ranges.items, source->patched->ranges.count, restore_code },
		                        source->patched };
	for (size_t i = 0; i < plan->sites.count; i++) {
		const struct site *site = plan->sites.items[i];
		logged.hit.site = &plan->layout.sites[i];
		logged.hit.called = &(struct called_reads){ 0 };
		if (stub_outcome(record, logged.hit.site) != SITE_SKIPPED &&
		    !engine_hides(engine, site, firing->thread->process))
			TRY(site_fire(engine->session, site, firing, &logged.hit.reader, stubs->bias));
	}
	return NULL;
}

struct error *stub_hits_handle(struct tracer *tracer, struct hit_source *source, const struct stub_record *record)
{
	struct session *session = tracer->engine.session;
	const struct stubs *stubs = stubs_of(source, record);
	if (!stubs) {
		source->ring.is_damaged = true;
		return NULL;
	}
	const struct stub_plan *plan = stubs->plans[place_index(record->place)];
	if (plan->layout.counts_at)
		stub_hits_count_filtered(
			session, source,
			*(const struct filtered_hits *)((const char *)record + plan->layout.counts_at));
	struct firing firing = { .time = tracer->time_reached,
		                 .thread = processes_thread(&session->processes, source->pid, source->tid),
		                 .cpu = plan->wants_cpu ? record->cpu : -1 };
	if (!plan->layout.frame_at)
		return fire_sites(&tracer->engine, source, stubs, record, &firing);
	struct copied_thread thread;
	copy_thread(&thread, stubs, record);
	firing.stack = &(struct stack_source){ .user = &thread.machine,
		                               .if_unreadable = TRUNCATED("the next frame cannot be read") };
	return fire_sites(&tracer->engine, source, stubs, record, &firing);
}
