#include "record/bpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "base/proc.h"
#include "image/kernel/kernel.h"
#include "record/engine/signals.h"
#include "record/perf/targets.h"
#include "tracefs/lower/bpf_places.h"
#include "tracefs/perf_event.h"

static uint64_t bias_of_probed_kernel(const struct plan *plan)
{
	FOR_EACH(probe, &plan->probes)
		if ((*probe)->image->kind == IMAGE_KERNEL)
			return kernel_bias((*probe)->image);
	return KERNEL_BIAS_UNKNOWN;
}

/*
 * A uprobe's program runs only where perf has put the breakpoint. That is everywhere if an event is open for all
 * processes, as one is on older kernels, and may come to be while attaching.
 */
static bool runs_for_strangers(const struct perf_events *perf, bool in_kernel)
{
	const struct run_options *options = perf->engine->options;
	return !options->is_system_wide && (in_kernel || perf->contexts_may_swap || options->pids.count);
}

static struct error *follow_targets(struct bpf_programs *programs, const struct program_options *options)
{
	const struct engine *engine = programs->perf->engine;
	uint64_t command = engine->command ? (uint64_t)engine->command->pid : 0;
	number_list pids = command ? (number_list){ &command, 1, 1 } : engine->options->pids;
	if (programs->followed->map >= 0)
		return NULL;
	struct error *error =
		followed_open(programs->followed, options->body.structs, options->filter.pid_namespace, &pids);
	if (error)
		followed_close(programs->followed);
	return error;
}

static struct error *open_channel(struct bpf_programs *programs, const struct bpf_lowering *bpf, bool in_kernel)
{
	enum { MOST_KERNEL_FRAMES = 1024 };
	const struct perf_events *perf = programs->perf;
	const struct engine *engine = perf->engine;
	struct program_options options = {
		.body = bpf->body,
		.filter = { .own_pid = in_kernel && engine->session->ends_spans_in_kernel ? -1 : perf->own_pid,
		            .keeps_to_family = runs_for_strangers(perf, in_kernel),
		            .awaited_pid = engine->command ? engine->command->pid : 0 },
		.stack = { engine->options->stack_size,
		           in_kernel ? MIN(perf->deepest_kernel_stack, MOST_KERNEL_FRAMES) : 0 },
		.needs = bpf->needs[in_kernel],
	};
	if (!proc_pid_namespace())
		return error_hint(error_new("/proc does not show probectl's PID namespace"),
		                  "mount this namespace's own");
	options.filter.pid_namespace = proc_is_in_first_pid_namespace() ? 0 : proc_pid_namespace();
	size_t largest = program_largest_record(&options) + BPF_RINGBUF_HDR_SZ;
	options.ring_size =
		targets_ring_size(perf, RING_HITS, largest * programs->ring_divisor) / programs->ring_divisor;
	TRY(channel_open(&programs->channels[in_kernel].channel, &options, perf->cpu_count));
	return options.filter.keeps_to_family ? follow_targets(programs, &options) : NULL;
}

static enum program_kind kind_of(const struct private_event *event)
{
	return event->existing ? PROGRAM_TRACEPOINT : event->in_kernel ? PROGRAM_KPROBE : PROGRAM_UPROBE;
}

static struct error *load_all(struct bpf_programs *programs, struct arena *arena, const struct bpf_lowering *bpf)
{
	FOR_EACH(event, &programs->lowered->events) {
		struct channel *channel = &programs->channels[event->in_kernel].channel;
		PUSH(arena, &programs->by_event, -1);
		if (!event->code)
			continue;
		TRY(signals_check_stop());
		if (!channel->is_open)
			TRY(open_channel(programs, bpf, event->in_kernel));
		TRY(channel_load(channel, event->code, kind_of(event), programs->followed->map,
		                 &programs->by_event.items[programs->by_event.count - 1]));
	}
	return NULL;
}

struct error *programs_load(struct bpf_programs *programs, struct arena *arena, struct lowered *lowered)
{
	struct engine *engine = programs->perf->engine;
	CLEANUP(kernel_structs_free) struct kernel_structs structs = { 0 };
	struct bpf_lowering bpf = { .body = { &structs, engine->options->takes_stacks,
		                              .counts_in_order = engine->options->max_hits != 0 },
		                    .kernel_bias = bias_of_probed_kernel(programs->coverage->plan) };
	*lowered = plan_lower(arena, programs->coverage, engine->options->takes_stacks, &bpf);
	programs->lowered = lowered;
	struct error *error = load_all(programs, arena, &bpf);
	FOR_EACH_CHANNEL(each, programs)
		each->channel.options.body.structs = NULL;
	if (error)
		programs_close(programs);
	return error;
}

struct attachment {
	struct bpf_programs *programs;
	struct error *error;
};

static struct error *attach(struct bpf_programs *programs, const struct source *source)
{
	struct perf_event_attr holder = {
		.type = PERF_TYPE_TRACEPOINT, .config = source->attributes.config, .disabled = 1, .enable_on_exec = 1
	};
	int fd = perf_open(&holder, 0, -1);
	if (fd < 0)
		return perf_open_error(errno, source->name);
	PUSH(&programs->perf->arena, &programs->perf->helpers, fd);
	int program = programs->by_event.items[source->event - programs->lowered->events.items];
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) != 0)
		return error_hint(error_errno(errno, "cannot put a BPF program on the run's probes"), "try --no-bpf");
	return NULL;
}

static void *attach_all(void *context)
{
	struct attachment *attachment = context;
	FOR_EACH_NEW_SOURCE(source, attachment->programs->perf)
		if (source->is_silent && !attachment->error)
			attachment->error = attach(attachment->programs, source);
	return NULL;
}

/*
 * A program serves its tracefs event for as long as one perf event holds it. That cannot be a target's: a new thread
 * inherits the program with the event, and takes it off for everyone when it ends. Nor can it be ours, which would
 * bring the breakpoints into this process. So it is that of a thread which ends at once, and then has no memory to
 * probe.
 */
struct error *programs_attach(struct bpf_programs *programs)
{
	struct attachment attachment = { programs, NULL };
	if (!programs->channels[0].channel.is_open && !programs->channels[1].channel.is_open)
		return NULL;
	pthread_t thread;
	int code = pthread_create(&thread, NULL, attach_all, &attachment);
	if (code)
		return error_hint(error_errno(code, "cannot start a thread"), "try --no-bpf");
	pthread_join(thread, NULL);
	return attachment.error;
}

void programs_set_recording(struct bpf_programs *programs, bool is_recording)
{
	FOR_EACH_CHANNEL(each, programs)
		if (each->channel.is_open)
			__atomic_store_n(&channel_control(&each->channel)->is_recording, is_recording,
			                 __ATOMIC_SEQ_CST);
}

/* The kernel skips a kprobe's program while any other tracing program runs on that CPU. It counts that since 6.7. */
static uint64_t times_skipped(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	return program >= 0 && bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

void programs_take_counts(struct bpf_programs *programs)
{
	FOR_EACH(program, &programs->by_event)
		programs->missed += times_skipped(*program);
	FOR_EACH_CHANNEL(each, programs) {
		if (!each->channel.is_open)
			continue;
		programs->unplaced += channel_control(&each->channel)->unplaced;
		each->dropped_in_all = channel_dropped(&each->channel);
	}
}

void programs_close(struct bpf_programs *programs)
{
	FOR_EACH(program, &programs->by_event)
		close_descriptor(program);
	FOR_EACH_CHANNEL(each, programs)
		channel_close(&each->channel);
}
