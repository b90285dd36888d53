#include "record/kernel/kernel_engine.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "tracefs/perf_event.h"

/* How long a record may be on its way from another CPU. */
enum { REORDER_NS = 10 * 1000 * 1000 };

static struct kernel_engine *self(struct engine *engine)
{
	return (struct kernel_engine *)engine;
}

struct error *kernel_engine_check(void)
{
	TRY(tracefs_open(true));
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1 };
	AUTO_CLOSE int fd = perf_open(&dummy, 0, -1);
	return fd < 0 ? perf_open_error(errno, "a perf event") : NULL;
}

static void on_overflow(void *context, enum ring_kind kind, uint64_t from, uint64_t until)
{
	struct kernel_engine *engine = context;
	if (kind == RING_HITS)
		session_distrust(engine->engine.session, (struct loss_window){ from, until });
	else if (kind == RING_NEWS && !engine->news_lost_at)
		engine->news_lost_at = MAX(from, 1);
}

static struct error *prepare(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	engine->lowered = plan_lower(base->plan, base->options->takes_stacks);
	TRY(run_group_begin(&engine->group, base->session->notes));
	TRY(kernel_define(engine));
	TRY(kernel_add_sources(engine));
	TRY(kernel_prepare_naming(engine));
	if (base->options->takes_stacks)
		namer_preload(base->plan->images);
	return kernel_open_targets(engine);
}

static void switch_all(struct kernel_engine *engine, unsigned long request, bool news)
{
	FOR_EACH(descriptor, &engine->descriptors)
		if ((descriptor->source->kind == SOURCE_NEWS) == news)
			ioctl(descriptor->fd, request, 0);
}

static struct error *arm(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct processes *processes = &base->session->processes;
	if (base->command && !base->options->is_system_wide) {
		base->session->start_time = monotonic_ns();
		processes_thread(processes, base->command->pid, base->command->pid);
		command_release(base->command);
		return NULL;
	}
	switch_all(engine, PERF_EVENT_IOC_ENABLE, true);
	address_list pids = base->options->is_system_wide ? proc_ids(&engine->arena, "/proc") : base->options->pids;
	FOR_EACH(pid, &pids)
		processes_snapshot(processes, (int32_t)*pid);
	/* Until the last is on, a call could be seen in part; what comes before the start is dropped. */
	switch_all(engine, PERF_EVENT_IOC_ENABLE, false);
	base->session->start_time = monotonic_ns();
	if (base->command)
		command_release(base->command);
	return NULL;
}

static struct error *poll_rings(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	rings_wait(&engine->rings, base->command ? base->command->pidfd : -1, POLL_INTERVAL_MS);
	uint64_t now = monotonic_ns();
	rings_drain(&engine->rings);
	return rings_deliver(&engine->rings, now - REORDER_NS);
}

static void halt(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	if (engine->is_halted)
		return;
	engine->is_halted = true;
	engine->halt_time = monotonic_ns();
	switch_all(engine, PERF_EVENT_IOC_DISABLE, false);
	rings_drain(&engine->rings);
	FOR_EACH(descriptor, &engine->descriptors) {
		uint64_t count_and_lost[2];
		if (engine->counts_losses &&
		    read(descriptor->fd, count_and_lost, sizeof(count_and_lost)) == sizeof(count_and_lost))
			engine->lost[descriptor->source->ring] += count_and_lost[1];
	}
	engine->missed_by_kprobes = kernel_count_misses(engine);
}

static struct error *finish(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct session *session = base->session;
	TRY(rings_deliver(&engine->rings, UINT64_MAX - 1));
	uint64_t lost[RING_KINDS], missed = engine->missed_by_kprobes;
	for (size_t kind = 0; kind < RING_KINDS; kind++)
		lost[kind] = MAX(engine->lost[kind], engine->lost_as_reported[kind]);
	session_count_lost(session, lost[RING_HITS] - engine->lost_as_reported[RING_HITS] + missed);
	session->totals.lost_samples = lost[RING_SAMPLES];
	if (missed)
		TRY(session_note(session,
		                 arena_printf(&engine->arena,
		                              "the kernel missed %" PRIu64
		                              " kprobe hit%s, within another probe or with too many "
		                              "calls open; they count as lost, though they may be other processes'",
		                              missed, plural(missed))));
	if (!engine->counts_losses && session->windows_opened)
		TRY(session_note(
			session,
			"this kernel cannot count its losses exactly (that came with 6.0), so more may be lost"));
	if (lost[RING_NEWS])
		TRY(session_note(session, "some news of mappings and threads were lost, so names and zeros may be "
		                          "marked unknown; raise --buffer-size"));
	return NULL;
}

static struct error *disarm(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	halt(base);
	rings_unmap(&engine->rings);
	FOR_EACH(descriptor, &engine->descriptors)
		close_descriptor(&descriptor->fd);
	FOR_EACH(helper, &engine->helpers)
		close_descriptor(helper);
	return run_group_end(&engine->group);
}

static void destroy(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	rings_free(&engine->rings);
	tep_free(engine->formats);
	arena_free(&engine->arena);
	free(engine);
}

struct engine *kernel_engine_new(void)
{
	struct kernel_engine *engine = xalloc(sizeof(*engine));
	engine->engine = (struct engine){ .name = "kernel",
		                          .prepare = prepare,
		                          .arm = arm,
		                          .poll = poll_rings,
		                          .halt = halt,
		                          .finish = finish,
		                          .disarm = disarm,
		                          .destroy = destroy };
	engine->rings =
		(struct rings){ .on_overflow = on_overflow, .on_record = kernel_handle_record, .context = engine };
	engine->group.fd = -1;
	engine->formats = tep_alloc();
	engine->own_pid = getpid();
	return &engine->engine;
}
