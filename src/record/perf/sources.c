#include "record/perf/sources.h"

#include <limits.h>
#include <time.h>

#include "base/file.h"
#include "record/perf/samples.h"
#include "record/perf/tracepoint.h"
#include "tracefs/perf_event.h"

enum { RECORD_OVERHEAD = 128, LARGEST_RAW_HIT = 8192, STACK_OVERHEAD = 2048 };

static bool kernel_takes(struct perf_event_attr attributes)
{
	attributes.disabled = 1;
	AUTO_CLOSE int fd = perf_open(&attributes, 0, -1);
	return fd >= 0;
}

struct source *sources_add(struct perf_events *perf, enum source_kind kind, const char *name, uint32_t type,
                           uint64_t config)
{
	const struct run_options *options = perf->engine->options;
	/* Enabling an event later could miss a thread that inherits it just then. */
	bool awaits_exec = perf->engine->command && !perf->engine->command->is_released && !options->is_system_wide;
	struct source source = {
		.index = perf->sources.count, .kind = kind, .name = name, .largest_record = RECORD_OVERHEAD
	};
	source.ring = kind == SOURCE_SIDE_BAND ? RING_SIDE_BAND : kind == SOURCE_SAMPLER ? RING_SAMPLES : RING_HITS;
	source.attributes = (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		               (type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0),
		.read_format = perf->counts_losses ? PERF_FORMAT_LOST : 0,
		.disabled = awaits_exec,
		.inherit = !options->is_system_wide && !perf->keeps_to_family,
		.enable_on_exec = awaits_exec,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	PUSH(&perf->arena, &perf->sources, source);
	return &perf->sources.items[perf->sources.count - 1];
}

void source_take_stacks(const struct perf_events *perf, struct source *source, bool in_kernel)
{
	source->attributes.sample_type |=
		PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (in_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
	source->attributes.sample_regs_user = sampled_registers();
	source->attributes.sample_stack_user = (uint32_t)perf->engine->options->stack_size;
	source->attributes.exclude_callchain_user = 1;
	source->largest_record += perf->engine->options->stack_size + STACK_OVERHEAD;
}

bool source_takes_own_hits(const struct perf_events *perf, const struct source *source)
{
	return perf->engine->session->ends_spans_in_kernel && source->kind == SOURCE_PRIVATE && !source->is_uprobe;
}

struct source *sources_add_existing(struct perf_events *perf, enum source_kind kind, const struct traced_event *event,
                                    bool takes_stacks)
{
	struct source *source = sources_add(perf, kind, event->name, PERF_TYPE_TRACEPOINT, event->id);
	source->is_uprobe = !event->in_kernel;
	source->largest_record += LARGEST_RAW_HIT;
	/* Some tracepoints count by an amount, and without this would record a hit for each unit of it. */
	source->attributes.sample_type |= PERF_SAMPLE_PERIOD;
	if (takes_stacks)
		source_take_stacks(perf, source, event->in_kernel);
	return source;
}

static struct error *add_tracepoints(struct perf_events *perf)
{
	tracepoint_list tracepoints = { 0 };
	FOR_EACH(pattern, &perf->engine->options->events)
		TRY(tracepoints_find(&perf->engine->plan->images->arena, &perf->engine->infos, *pattern, &tracepoints));
	FOR_EACH(each, &tracepoints)
		sources_add_existing(perf, SOURCE_TRACEPOINT, (*each)->event, perf->engine->options->takes_stacks)
			->tracepoint = *each;
	return NULL;
}

static struct error *add_sampler(struct perf_events *perf)
{
	struct arena *arena = &perf->engine->plan->images->arena;
	uint64_t hz = perf->engine->options->sample_hz;
	long most = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", LONG_MAX);
	if (hz > (uint64_t)most)
		return error_hint(error_new("this kernel takes at most %ld samples a second", most),
		                  "lower --sample, or raise kernel.perf_event_max_sample_rate");
	bool has_cycles = kernel_takes((struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .freq = 1, .sample_freq = hz });
	struct source *source =
		has_cycles
			? sources_add(perf, SOURCE_SAMPLER, "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)
			: sources_add(perf, SOURCE_SAMPLER, "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	source->attributes.freq = 1;
	source->attributes.sample_freq = hz;
	source->attributes.exclude_guest = 1;
	/* The address would come before the time; the call chain has it too. */
	source->attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (perf->engine->options->takes_stacks)
		source_take_stacks(perf, source, true);
	else
		source->attributes.sample_max_stack = 1;
	struct site_info info = { .index = perf->engine->infos.count, .kind = HIT_SAMPLE, .probe = source->name };
	source->info = arena_copy(arena, &info, sizeof(info));
	PUSH(arena, &perf->engine->infos, source->info);
	return NULL;
}

/*
 * The scheduler may swap the perf contexts of two related threads. When one then exits, the kernel takes the
 * breakpoints from the other, and hits stop without a word. It never swaps a context that samples its counter.
 */
static void add_side_band(struct perf_events *perf)
{
	struct source *source = sources_add(perf, SOURCE_SIDE_BAND, "the side-band records of threads and mappings",
	                                    PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attributes = &source->attributes;
	attributes->mmap = attributes->mmap2 = attributes->mmap_data = 1;
	attributes->comm = attributes->comm_exec = attributes->task = 1;
	source->largest_record += 4096;
	struct perf_event_attr unswappable = *attributes;
	unswappable.sample_type |= PERF_SAMPLE_READ;
	unswappable.enable_on_exec = 0;
	perf->contexts_may_swap = attributes->inherit && !kernel_takes(unswappable);
	if (attributes->inherit && !perf->contexts_may_swap)
		attributes->sample_type = unswappable.sample_type;
}

void sources_begin(struct perf_events *perf)
{
	perf->counts_losses = kernel_takes((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .read_format = PERF_FORMAT_LOST });
	perf->deepest_kernel_stack =
		(size_t)file_read_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
	add_side_band(perf);
}

struct error *sources_add_requested(struct perf_events *perf)
{
	TRY(add_tracepoints(perf));
	return perf->engine->options->sample_hz ? add_sampler(perf) : NULL;
}
