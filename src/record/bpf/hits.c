#include "record/bpf/hits.h"

#include <inttypes.h>

#include "base/text.h"
#include "record/perf/samples.h"
#include "record/session/pairing.h"
#include "tracefs/bpf/body/logged_hit.h"

/* The registers and the stack that a record has. */
struct copied_thread {
	struct machine machine;
	const struct logged_stack *logged;
	struct copied_stack stack;
};

static const struct reason *read_register(const struct machine *machine, unsigned number, unsigned word,
                                          uint64_t *value)
{
	int index = saved_register_index(arch_of_host(), number);
	if (index < 0 || word)
		return &reason_unreachable;
	*value = CONTAINER_OF(machine, const struct copied_thread, machine)->logged->registers[index];
	return NULL;
}

static size_t read_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	return copied_stack_read(&CONTAINER_OF(machine, const struct copied_thread, machine)->stack, address, bytes,
	                         size);
}

static struct stack_source stack_of(const struct hit_record *record, const struct stack_options *options,
                                    struct copied_thread *thread)
{
	const uint8_t *start = (const uint8_t *)record + record->stack_at;
	size_t user_part_at = stack_user_part_at(options);
	*thread = (struct copied_thread){
		.machine = { .read_register = read_register, .read_memory = read_memory },
		.logged = (const struct logged_stack *)start,
		.stack = { .bytes = start + user_part_at, .size = record->size - record->stack_at - user_part_at },
	};
	read_register(&thread->machine, arch_of_host()->sp, 0, &thread->stack.start);
	size_t depth = (size_t)MAX(thread->logged->kernel_size, 0) / sizeof(uint64_t);
	return (struct stack_source){ .user = arch_of_host()->kernel.are_user_registers(thread->logged->registers)
		                                      ? &thread->machine
		                                      : NULL,
		                      .kernel = (const uint64_t *)(thread->logged + 1),
		                      .kernel_depth = depth,
		                      .kernel_is_cut = depth && depth >= options->kernel_depth,
		                      .if_unreadable = BEYOND_COPIED_STACK };
}

/*
 * The programs run a little longer than perf's events for a command would: before its exec, and while a thread ends.
 * Nothing says what those threads are.
 */
static bool is_outside_recording(const struct perf_events *perf, const struct hit_record *record)
{
	const struct engine *engine = perf->engine;
	if (perf->is_halted && record->time > perf->halt_time)
		return true;
	if (!engine->command || engine->options->is_system_wide || perf->has_lost_side_band)
		return false;
	return !perf->has_seen_exec || !processes_find_thread(&engine->session->processes, record->tid);
}

static struct error *fire_sites(const struct bpf_programs *programs, const struct private_probe *probe,
                                const struct hit_record *record, const struct firing *firing)
{
	const struct engine *engine = programs->perf->engine;
	struct logged_hit hit = { .reader = logged_hit_reader, .record = record };
	for (size_t i = 0; i < probe->sites.count; i++) {
		hit.log = &probe->logs[i];
		hit.snapshot = &(struct snapshot){ 0 };
		if (logged_outcome(record, hit.log) != OUTCOME_SKIPPED &&
		    coverage_has(programs->coverage, probe->sites.items[i]) &&
		    !engine_hides(engine, probe->sites.items[i], firing->thread->process))
			TRY(site_fire(engine->session, probe->sites.items[i], firing, &hit.reader, record->bias));
	}
	return NULL;
}

struct error *hits_handle(struct bpf_programs *programs, const struct hit_record *record)
{
	const struct engine *engine = programs->perf->engine;
	struct session *session = engine->session;
	const struct private_probe *probe = &programs->lowered->probes.items[record->place];
	const struct private_event *event = &programs->lowered->events.items[probe->event];
	const struct site *first = probe->sites.items[0];
	if (is_outside_recording(programs->perf, record) || samples_discard_if_doubted(session, first, record->time))
		return NULL;
	struct open_channel *channel = &programs->channels[event->in_kernel];
	if (channel->channel.options.body.counts_in_order && !session_is_full(session))
		memcpy(&channel->dropped_before_last, record + 1, sizeof(struct dropped_hits));

	struct firing firing = { .time = record->time,
		                 .thread = processes_thread(&session->processes, record->pid, record->tid),
		                 .cpu = (int32_t)record->cpu };
	if (!record->stack_at)
		return fire_sites(programs, probe, record, &firing);
	struct copied_thread thread;
	struct stack_source stack = stack_of(record, &channel->channel.options.stack, &thread);
	stack.starts_at_return = event->after_return;
	stack.probed_at = event->after_return || event->existing ? 0 : thread.logged->fired_at;
	firing.stack = &stack;
	return fire_sites(programs, probe, record, &firing);
}

void hits_count_dropped(struct bpf_programs *programs)
{
	struct session *session = programs->perf->engine->session;
	FOR_EACH_CHANNEL(each, programs) {
		struct dropped_hits dropped =
			session_is_full(session) ? each->dropped_before_last : each->dropped_in_all;
		session->totals.filtered += dropped.filtered;
		session->totals.unjudged += dropped.unjudged;
	}
	if (!programs->unplaced)
		return;
	session_count_lost(session, programs->unplaced);
	session_note(session,
	             "BPF could not tell which probe had fired for %" PRIu64
	             " hit%s, which count as lost; use --no-bpf, "
	             "and please report it with 'uname -r'",
	             programs->unplaced, plural(programs->unplaced));
}
