/* Opening the sources on each CPU, for the command, the threads of running processes, or the whole system. */
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "record/kernel/kernel_engine.h"
#include "record/kernel/tracepoint.h"
#include "tracefs/perf_event.h"

enum { KIB = 1024, MIB = KIB * KIB };

static size_t power_of_two_above(size_t size)
{
	size_t power = (size_t)getpagesize();
	while (power < size)
		power *= 2;
	return power;
}

static size_t ring_size(const struct kernel_engine *engine, enum ring_kind kind, size_t largest_record)
{
	const struct run_options *options = engine->engine.options;
	size_t usual = options->takes_stacks ? 16 * MIB : kind == RING_SAMPLES ? 256 * KIB : 4 * MIB;
	while (usual > 256 * KIB && usual * engine->cpu_count > 256 * MIB)
		usual /= 2;
	size_t size = kind == RING_NEWS      ? MAX(options->buffer_size / 8, 512 * KIB)
	              : options->buffer_size ? options->buffer_size
	                                     : usual;
	return power_of_two_above(MAX(size, 2 * largest_record));
}

static void make_rings(struct kernel_engine *engine)
{
	size_t largest[RING_KINDS] = { 0 };
	FOR_EACH(source, &engine->sources)
		largest[source->ring] = MAX(largest[source->ring], source->largest_record);
	engine->cpu_count = (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	engine->rings.count = engine->cpu_count * RING_KINDS;
	engine->rings.items = ARENA_ARRAY(&engine->arena, struct ring, engine->rings.count);
	for (size_t i = 0; i < engine->rings.count; i++) {
		enum ring_kind kind = i % RING_KINDS;
		engine->rings.items[i] = (struct ring){ .kind = kind,
			                                .fd = -1,
			                                .size = ring_size(engine, kind, largest[kind]),
			                                .largest_record = largest[kind] };
	}
	/* Waking for each record would triple the cost of a hit. */
	FOR_EACH(source, &engine->sources)
		source->attributes.wakeup_watermark = (uint32_t)(engine->rings.items[source->ring].size / 4);
}

/* Raw hits have the pid of the first namespace, which only a process in it knows. */
static bool is_in_first_pid_namespace(void)
{
	struct stat status;
	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == 0xeffffffc;
}

static struct error *set_filter(const struct kernel_engine *engine, const struct source *source, int fd)
{
	AUTO_BUF struct buf filter = { 0 };
	if (source->event && source->event->in_kernel)
		buf_printf(&filter, "trap < %" PRIu32, WIPER_FLAG);
	if (source->ring == RING_HITS && engine->engine.options->is_system_wide && is_in_first_pid_namespace())
		buf_printf(&filter, "%scommon_pid != %d", filter.length ? " && " : "", engine->own_pid);
	if (filter.length && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, buf_string(&filter)) != 0)
		return error_errno(errno, "cannot filter %s", source->name);
	return NULL;
}

/* A thread that has exited meanwhile, and a CPU that is offline, have nothing to record. */
static struct error *open_thread(struct kernel_engine *engine, int tid)
{
	FOR_EACH(source, &engine->sources) {
		for (size_t cpu = 0; cpu < engine->cpu_count; cpu++) {
			struct descriptor descriptor = { .fd = perf_open(&source->attributes, tid, (int)cpu),
				                         .source = source };
			if (descriptor.fd < 0 && (errno == ESRCH || errno == ENODEV))
				continue;
			if (descriptor.fd < 0)
				return perf_open_error(errno, source->name);
			ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
			PUSH(&engine->arena, &engine->descriptors, descriptor);
			TRY(set_filter(engine, source, descriptor.fd));
			TRY(ring_connect(&engine->rings.items[cpu * RING_KINDS + source->ring], descriptor.fd));
		}
	}
	return NULL;
}

static address_list threads_of(struct arena *arena, uint64_t pid)
{
	return proc_ids(arena, arena_printf(arena, "/proc/%" PRIu64 "/task", pid));
}

/* Adds those that are in neither list. */
static void add_children(struct arena *arena, uint64_t pid, const address_list *left_out, address_list *list)
{
	address_list tids = threads_of(arena, pid);
	FOR_EACH(tid, &tids) {
		AUTO_BUF struct buf text = { 0 };
		error_free(file_read(arena_printf(arena, "/proc/%" PRIu64 "/task/%" PRIu64 "/children", pid, *tid),
		                     SIZE_MAX, &text));
		char *at = (char *)buf_string(&text);
		for (uint64_t child; (child = strtoull(at, &at, 10));)
			if (!address_list_has(left_out, child) && !address_list_has(list, child))
				PUSH(arena, list, child);
	}
}

static struct error *open_new_threads(struct kernel_engine *engine, struct arena *arena, uint64_t pid,
                                      address_list *opened)
{
	address_list tids = threads_of(arena, pid);
	bool is_first = !opened->count;
	FOR_EACH(tid, &tids) {
		if (address_list_has(opened, *tid))
			continue;
		engine->may_be_doubled |= !is_first;
		PUSH(arena, opened, *tid);
		TRY(open_thread(engine, (int)*tid));
	}
	return NULL;
}

/*
 * A thread or child that is started meanwhile inherits none of the events, or those of only some CPUs. Looking again
 * finds it, unless they keep coming.
 */
static struct error *open_process(struct kernel_engine *engine, int pid)
{
	enum { MOST_PASSES = 8 };
	AUTO_ARENA struct arena arena = { 0 };
	address_list opened = { 0 }, family = { 0 }, earlier_children = { 0 };
	size_t before = engine->descriptors.count;
	add_children(&arena, (uint64_t)pid, &family, &earlier_children);
	PUSH(&arena, &family, (uint64_t)pid);
	for (size_t pass = 0, known = 1; pass < MOST_PASSES && known != opened.count; pass++) {
		known = opened.count;
		for (size_t i = 0, count = family.count; i < count; i++) {
			TRY(open_new_threads(engine, &arena, family.items[i], &opened));
			add_children(&arena, family.items[i], &earlier_children, &family);
		}
	}
	return before == engine->descriptors.count ? error_errno(ESRCH, "cannot attach to process %d", pid) : NULL;
}

/* While an event is open for all processes, even disabled, no process's breakpoints are taken away. */
static struct error *pin_breakpoints(struct kernel_engine *engine)
{
	FOR_EACH(source, &engine->sources) {
		bool is_uprobe = source->event ? !source->event->in_kernel
		                               : source->tracepoint && !source->tracepoint->in_kernel;
		if (!is_uprobe)
			continue;
		struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
			                              .config = source->attributes.config,
			                              .disabled = 1 };
		int fd = perf_open(&attributes, -1, sched_getcpu());
		if (fd < 0)
			return perf_open_error(errno, source->name);
		PUSH(&engine->arena, &engine->helpers, fd);
	}
	FOR_EACH(probe, &engine->engine.plan->probes)
		if ((*probe)->image->kind == IMAGE_PROGRAM && strstr((*probe)->image->name, ".so"))
			note(engine->engine.session->notes,
			     "to lose no hit on this kernel, the probes in %s slow every process that uses it, "
			     "though only yours are recorded; Linux 6.12 needs no such thing",
			     (*probe)->image->name);
	return NULL;
}

struct error *kernel_open_targets(struct kernel_engine *engine)
{
	const struct run_options *options = engine->engine.options;
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	make_rings(engine);
	size_t trials = engine->helpers.count;
	if (engine->contexts_may_swap)
		TRY(pin_breakpoints(engine));
	if (engine->engine.command || options->is_system_wide)
		TRY(open_thread(engine, options->is_system_wide ? -1 : engine->engine.command->pid));
	FOR_EACH(pid, &options->pids)
		TRY(open_process(engine, (int)*pid));
	engine->may_be_doubled |= options->pids.count > 1; /* one may be another's new child */
	for (size_t i = 0; i < trials; i++)
		close_descriptor(&engine->helpers.items[i]);
	SORT(&engine->descriptors, compare_leading_u64);
	return NULL;
}
