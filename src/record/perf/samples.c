#include "record/perf/samples.h"

#include "record/perf/sources.h"
#include "record/perf/tracepoint.h"

uint64_t sampled_registers(void)
{
	const struct arch *arch = arch_of_host();
	static uint64_t mask;
	if (mask)
		return mask;
	for (unsigned number = 0; number <= arch->pc; number++)
		mask |= UINT64_C(1) << arch->registers[number].sample_bit;
	return mask;
}

static const struct reason *sampled_register(const struct machine *machine, unsigned number, unsigned word,
                                             uint64_t *value)
{
	const struct arch *arch = arch_of_host();
	if (number > arch->pc || word)
		return &reason_unreachable;
	uint64_t earlier = low_bits(sampled_registers(), (unsigned)arch->registers[number].sample_bit);
	*value = CONTAINER_OF(machine, const struct sample, machine)->registers[__builtin_popcountll(earlier)];
	return NULL;
}

size_t copied_stack_read(const struct copied_stack *stack, uint64_t address, void *bytes, size_t size)
{
	uint64_t into = address - stack->start;
	if (into > stack->size || size > stack->size - into)
		return 0;
	memcpy(bytes, stack->bytes + into, size);
	return size;
}

static size_t sampled_memory(const struct machine *machine, uint64_t address, void *bytes, size_t size)
{
	return copied_stack_read(&CONTAINER_OF(machine, const struct sample, machine)->stack, address, bytes, size);
}

static void parse_sample(const struct sample_start *start, uint64_t type, struct sample *sample)
{
	const uint64_t *at = (const uint64_t *)(start + 1) + ((type & PERF_SAMPLE_PERIOD) != 0);
	*sample = (struct sample){ 0 };
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_length = *at++;
		sample->chain = at;
		at += sample->chain_length;
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = read_number(at, 4);
		sample->raw = (const uint8_t *)at + 4;
		at += (sample->raw_size + 4) / 8;
	}
	if (!(type & PERF_SAMPLE_REGS_USER) || *at != PERF_SAMPLE_REGS_ABI_64)
		return;
	sample->machine = (struct machine){ .read_register = sampled_register, .read_memory = sampled_memory };
	sample->registers = ++at;
	at += __builtin_popcountll(sampled_registers());
	if (!(type & PERF_SAMPLE_STACK_USER))
		return;
	sample->stack.bytes = (const uint8_t *)(at + 1);
	sample->stack.size = *at ? at[1 + *at / 8] : 0;
	sampled_register(&sample->machine, arch_of_host()->sp, 0, &sample->stack.start);
}

static struct stack_source stack_of(const struct perf_events *perf, const struct sample *sample)
{
	struct stack_source source = { .user = sample->registers ? &sample->machine : NULL,
		                       .if_unreadable = BEYOND_COPIED_STACK };
	if (sample->chain_length && sample->chain[0] == PERF_CONTEXT_KERNEL) {
		source.kernel = sample->chain + 1;
		while (source.kernel_depth + 1 < sample->chain_length &&
		       source.kernel[source.kernel_depth] < PERF_CONTEXT_MAX)
			source.kernel_depth++;
	}
	source.kernel_is_cut = source.kernel_depth >= perf->deepest_kernel_stack;
	return source;
}

static struct error *handle_timer(struct perf_events *perf, const struct source *source, const struct sample *sample,
                                  const struct firing *firing)
{
	struct session *session = perf->engine->session;
	frame_list frames = { 0 };
	uint64_t address = sample->chain_length > 1 ? sample->chain[1] : 0;
	if (!address && sample->registers)
		sampled_register(&sample->machine, arch_of_host()->pc, 0, &address);
	session_advance(session, firing->time); /* generated code is named by when it ran */
	if (firing->stack->kernel_depth)
		name_kernel_address(&session->namer, address, false, &session->scratch, &frames);
	else
		name_user_address(&session->namer, firing->thread->process, address, false, &session->scratch, &frames);
	return session_deliver(session, source->info, NULL, &frames.items[frames.count - 1], firing);
}

static int32_t cpu_of(const struct perf_events *perf, const struct ring *ring)
{
	return (int32_t)((ring - perf->rings.items) / RING_KINDS);
}

/* Of the events that a thread has twice, the first to report on each CPU is the one listened to. */
static bool is_duplicate(const struct perf_events *perf, const struct ring *ring, const struct descriptor *descriptor,
                         struct thread *thread)
{
	struct first_ids {
		size_t count;
		uint64_t ids[]; /* by source, and then by CPU */
	} *known = thread->engine_data;
	size_t count = known ? known->count : 0, needed = perf->sources.count * perf->cpu_count;
	if (!known || count < needed) {
		known = thread->engine_data = xresize(known, sizeof(*known) + needed * sizeof(*known->ids));
		memset(known->ids + count, 0, (needed - count) * sizeof(*known->ids));
		known->count = needed;
	}
	uint64_t *first = &known->ids[descriptor->source->index * perf->cpu_count + (size_t)cpu_of(perf, ring)];
	*first = *first ? *first : descriptor->id;
	return *first != descriptor->id;
}

struct error *samples_handle(struct perf_events *perf, const struct ring *ring, const struct sample_start *start)
{
	struct session *session = perf->engine->session;
	size_t after = COUNT_UP_TO(&perf->descriptors, start->id);
	if (!after || start->time < session->start_time || (perf->is_halted && start->time > perf->halt_time))
		return NULL;
	const struct descriptor *descriptor = &perf->descriptors.items[after - 1];
	const struct source *source = descriptor->source;
	if (descriptor->id != start->id || (source->has_strangers && !processes_find(&session->processes, start->pid)))
		return NULL;
	if (start->pid == perf->own_pid && !source_takes_own_hits(perf, source))
		return NULL;
	struct thread *thread = processes_thread(&session->processes, start->pid, start->tid);
	if (perf->may_be_doubled && source->kind != SOURCE_WRITES && is_duplicate(perf, ring, descriptor, thread))
		return NULL;
	struct sample sample;
	parse_sample(start, source->attributes.sample_type, &sample);
	struct stack_source stack = stack_of(perf, &sample);
	struct firing firing = { .time = start->time, .thread = thread, .cpu = cpu_of(perf, ring), .stack = &stack };
	if (source->kind == SOURCE_PRIVATE)
		return perf->on_private_sample(perf, source, &sample, firing, &stack);
	if (source->kind == SOURCE_WRITES)
		return perf->on_write(perf, descriptor, &sample, firing, &stack);
	if (source->kind == SOURCE_SAMPLER)
		return handle_timer(perf, source, &sample, &firing);
	return session_deliver(session, &source->tracepoint->info,
	                       tracepoint_decode(source->tracepoint, sample.raw, sample.raw_size, &session->scratch),
	                       NULL, &firing);
}

bool samples_discard_if_doubted(struct session *session, const struct site *site, uint64_t time)
{
	const struct probed_file *file = presence_file(&session->presence, site_image(site));
	if (!file || time <= file->doubted_from || time > file->doubted_until)
		return false;
	session->presence.discarded_hits += !session_is_full(session);
	session_distrust(session, (struct loss_window){ time - 1, time, 1 });
	session_advance(session, time);
	return true;
}
