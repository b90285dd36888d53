#include "record/perf/targets.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "record/engine/signals.h"
#include "record/engine/targets.h"
#include "record/perf/attach.h"
#include "record/perf/sources.h"
#include "record/presence/look.h"
#include "tracefs/perf_event.h"

enum { KIB = 1024, MIB = KIB * KIB };

static size_t power_of_two_above(size_t size)
{
	size_t power = (size_t)getpagesize();
	while (power < size)
		power *= 2;
	return power;
}

size_t targets_ring_size(const struct perf_events *perf, enum ring_kind kind, size_t largest_record)
{
	const struct run_options *options = perf->engine->options;
	size_t usual = options->takes_stacks ? 16 * MIB : kind == RING_SAMPLES ? 256 * KIB : 4 * MIB;
	while (usual > 256 * KIB && usual * perf->cpu_count > 256 * MIB)
		usual /= 2;
	size_t size = kind == RING_SIDE_BAND ? MAX(options->buffer_size / 8, 512 * KIB)
	              : options->buffer_size ? options->buffer_size
	                                     : usual;
	return power_of_two_above(MAX(size, 2 * largest_record));
}

/* Perf's own come first, by CPU and then by kind. */
static void make_room_for_rings(struct perf_events *perf)
{
	struct rings *rings = &perf->rings;
	size_t count = MAX(rings->count, perf->cpu_count * RING_KINDS);
	struct ring *items = ARENA_ARRAY(&perf->arena, struct ring, count + perf->other_rings.count);
	for (size_t i = 0; i < count; i++)
		items[i] = i < rings->count ? rings->items[i] : (struct ring){ .kind = i % RING_KINDS, .fd = -1 };
	FOR_EACH(descriptor, &perf->descriptors)
		if (descriptor->ring)
			descriptor->ring = items + (descriptor->ring - rings->items);
	FOR_EACH(ring, &perf->other_rings)
		items[count++] = *ring;
	perf->other_rings.count = 0;
	rings->items = items;
	rings->count = count;
}

static struct error *make_rings(struct perf_events *perf)
{
	size_t largest[RING_KINDS] = { 0 };
	FOR_EACH(source, &perf->sources)
		if (!source->is_silent)
			largest[source->ring] = MAX(largest[source->ring], source->largest_record);
	if (!perf->rings.count || perf->other_rings.count)
		make_room_for_rings(perf);
	for (size_t i = 0; i < perf->cpu_count * RING_KINDS; i++) {
		struct ring *ring = &perf->rings.items[i];
		ring->largest_record = largest[ring->kind];
		if (ring->control || !ring->largest_record)
			continue;
		ring->size = targets_ring_size(perf, ring->kind, ring->largest_record);
		close_descriptor(&ring->fd);
		TRY(ring_open(ring, (int)(i / RING_KINDS)));
	}
	return NULL;
}

static struct error *set_filter(const struct perf_events *perf, const struct source *source, int fd)
{
	AUTO_BUF struct buf filter = { 0 };
	if (source->filter)
		buf_printf(&filter, "%s", source->filter);
	/* Raw hits have the pid of the first namespace, which only a process in it knows. */
	if (source->ring == RING_HITS && !source->attributes.inherit && !source_takes_own_hits(perf, source) &&
	    proc_is_in_first_pid_namespace())
		buf_printf(&filter, "%scommon_pid != %d", filter.length ? " && " : "", perf->own_pid);
	if (filter.length && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, buf_string(&filter)) != 0)
		return error_errno(errno, "cannot filter %s", source->name);
	return NULL;
}

/* A thread that has exited meanwhile, and a CPU that is offline, have nothing to record. */
static struct error *open_on_cpu(struct perf_events *perf, struct source *source, int tid, int cpu, struct ring *ring)
{
	struct descriptor descriptor = { .fd = perf_open(&source->attributes, tid, cpu),
		                         .source = source,
		                         .ring = ring };
	if (descriptor.fd < 0)
		return errno == ESRCH || errno == ENODEV ? NULL : perf_open_error(errno, source->name);
	ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
	PUSH(&perf->arena, &perf->descriptors, descriptor);
	return ring && source->kind != SOURCE_WRITES ? set_filter(perf, source, descriptor.fd) : NULL;
}

struct error *targets_open_thread(struct perf_events *perf, int tid)
{
	FOR_EACH_NEW_SOURCE(source, perf) {
		if (source->kind == SOURCE_WRITES)
			continue;
		if (source->is_silent && source->is_uprobe)
			TRY(open_on_cpu(perf, source, tid, sched_getcpu(), NULL));
		for (size_t cpu = 0; cpu < perf->cpu_count && !source->is_silent; cpu++) {
			struct ring *ring = &perf->rings.items[cpu * RING_KINDS + source->ring];
			if (ring->control)
				TRY(open_on_cpu(perf, source, tid, (int)cpu, ring));
		}
		TRY(signals_check_stop());
	}
	perf->on_thread(perf, tid);
	return NULL;
}

struct error *targets_open_writes(struct perf_events *perf, struct source *source, int tid, uint32_t serial)
{
	for (size_t cpu = 0; cpu < perf->cpu_count; cpu++) {
		struct ring *ring = &perf->rings.items[cpu * RING_KINDS + source->ring];
		size_t before = perf->descriptors.count;
		if (ring->control)
			TRY(open_on_cpu(perf, source, tid, (int)cpu, ring));
		if (perf->descriptors.count == before)
			continue;
		struct descriptor *descriptor = &perf->descriptors.items[before];
		descriptor->serial = serial;
		descriptor->is_connected = true;
		TRY(ring_connect(ring, descriptor->fd));
	}
	return NULL;
}

static bool is_new(const struct perf_events *perf, const struct descriptor *descriptor)
{
	return descriptor->source->index >= perf->first_new_source;
}

struct error *targets_connect(struct perf_events *perf, bool side_band)
{
	FOR_EACH(descriptor, &perf->descriptors)
		if (descriptor->ring && !descriptor->is_connected &&
		    (descriptor->source->kind == SOURCE_SIDE_BAND) == side_band) {
			TRY(ring_connect(descriptor->ring, descriptor->fd));
			descriptor->is_connected = true;
		}
	return NULL;
}

void targets_close(struct perf_events *perf)
{
	FOR_EACH(descriptor, &perf->descriptors)
		if (is_new(perf, descriptor))
			close_descriptor(&descriptor->fd);
	KEEP_IF(descriptor, &perf->descriptors, !is_new(perf, descriptor));
}

/* While an event is open for all processes, even disabled, no process's breakpoints are taken away. */
static struct error *pin_breakpoints(struct perf_events *perf, const struct plan *plan)
{
	FOR_EACH_NEW_SOURCE(source, perf) {
		if (!source->is_uprobe)
			continue;
		struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
			                              .config = source->attributes.config,
			                              .disabled = 1 };
		int fd = perf_open(&attributes, -1, sched_getcpu());
		if (fd < 0)
			return perf_open_error(errno, source->name);
		PUSH(&perf->arena, &perf->helpers, fd);
	}
	FOR_EACH(probe, &plan->probes)
		if ((*probe)->image->kind == IMAGE_PROGRAM && strstr((*probe)->image->name, ".so"))
			note(plan->images->notes,
			     "to lose no hit on this kernel, the probes in %s slow every process that uses it, "
			     "though only yours are recorded; Linux 6.12 needs no such thing",
			     (*probe)->image->name);
	return NULL;
}

static struct error *open_sources(struct perf_events *perf)
{
	const struct run_options *options = perf->engine->options;
	number_list pids = options->is_system_wide ? proc_processes(&perf->arena) : run_targets(&perf->arena, options);
	FOR_EACH(pid, &pids)
		TRY(presence_check_untraced(&perf->engine->session->presence, (int32_t)*pid));
	TRY(make_rings(perf));
	if (perf->contexts_may_swap)
		TRY(pin_breakpoints(perf, perf->engine->plan));
	if (options->pids.count)
		return perf_attach(perf);
	return targets_open_thread(perf, options->is_system_wide ? -1 : perf->engine->command->pid);
}

struct error *targets_open(struct perf_events *perf)
{
	enum { SPARE_DESCRIPTORS = 24 }; /* for the output, /proc and tracefs */
	uint64_t limit = file_raise_limit();
	int spares[SPARE_DESCRIPTORS];
	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		spares[i] = i < limit / 8 && perf->engine->options->pids.count ? open("/", O_PATH | O_CLOEXEC) : -1;
	struct error *error = open_sources(perf);
	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		close_descriptor(&spares[i]);
	perf_events_close_trials(perf);
	SORT(&perf->descriptors, compare_leading_u64);
	return error;
}

static struct error *open_more_sources(struct perf_events *perf, const struct plan *plan, const number_list *family)
{
	const struct engine *engine = perf->engine;
	TRY(make_rings(perf));
	if (perf->contexts_may_swap)
		TRY(pin_breakpoints(perf, plan));
	if (engine->options->is_system_wide || perf->keeps_to_family)
		return targets_open_thread(perf, -1);
	if (engine->command && !engine->command->is_released)
		return targets_open_thread(perf, engine->command->pid);
	return perf_attach_again(perf, family);
}

struct error *targets_open_more(struct perf_events *perf, const struct plan *plan, const number_list *family)
{
	struct error *error = open_more_sources(perf, plan, family);
	perf_events_close_trials(perf);
	SORT(&perf->descriptors, compare_leading_u64);
	return error;
}
