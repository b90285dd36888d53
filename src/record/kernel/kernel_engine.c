#include "record/kernel/kernel_engine.h"

#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"
#include "image/kernel/kernel.h"
#include "record/bpf/hits.h"
#include "record/bpf/queues.h"
#include "record/kernel/definitions.h"
#include "record/kernel/lowering.h"
#include "record/kernel/naming.h"
#include "record/kernel/private_events.h"
#include "record/kernel/zeros.h"
#include "record/perf/attach.h"
#include "record/perf/clock.h"
#include "record/perf/family.h"
#include "record/perf/sources.h"
#include "record/perf/targets.h"
#include "record/presence/files.h"

/* How long a record may be on its way from another CPU. */
enum { REORDER_NS = 10 * 1000 * 1000 };

static struct kernel_engine *self(struct engine *engine)
{
	return CONTAINER_OF(engine, struct kernel_engine, engine);
}

static struct error *prepare(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct session *session = base->session;
	sources_begin(&engine->perf);
	TRY(kernel_lower(engine));
	TRY(run_group_begin(&engine->group, session->notes));
	TRY(kernel_define(engine));
	presence_begin(&session->presence, &base->coverage);
	kernel_foresee_guard_pages(engine);
	TRY(private_events_add(engine));
	TRY(queues_add(&engine->programs));
	TRY(sources_add_requested(&engine->perf));
	TRY(kernel_prepare_naming(engine));
	if (base->options->takes_stacks)
		namer_preload(base->plan->images);
	session->clock_offset = perf_clock_offset();
	struct error *foreign = proc_check();
	if (foreign)
		session_note(session, "%s, and it cannot check that the probes are in place; %s", foreign->message,
		             foreign->hint);
	error_free(foreign);
	note_step(session->notes, "attaching to the threads");
	TRY(targets_open(&engine->perf));
	return programs_attach(&engine->programs);
}

/* Those that began since they were attached have sent their side-band records nowhere. */
static number_list running_targets(struct kernel_engine *engine)
{
	if (engine->engine.options->is_system_wide)
		return proc_processes(&engine->arena);
	number_list pids = perf_new_descendants(&engine->perf);
	FOR_EACH(pid, &pids)
		PUSH(&engine->perf.arena, &engine->perf.attached, *pid);
	return engine->perf.attached;
}

static struct error *arm(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct session *session = base->session;
	TRY(targets_connect(&engine->perf, true));
	if (base->command && !base->options->is_system_wide) {
		processes_thread(&session->processes, base->command->pid, base->command->pid);
	} else {
		number_list pids = running_targets(engine);
		FOR_EACH(pid, &pids) {
			processes_snapshot(&session->processes, (int32_t)*pid);
			if (engine->perf.keeps_to_family)
				perf_family_add(&engine->perf, (int32_t)*pid);
		}
	}
	/* Until the last is connected, a call could be seen in part; what comes before the start is dropped. */
	TRY(targets_connect(&engine->perf, false));
	followed_remove(&engine->programs.followed, &base->left_out);
	session->start_time = session_clock(session);
	programs_set_recording(&engine->programs, true);
	if (base->command)
		command_release(base->command);
	return NULL;
}

static struct error *poll_rings(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	rings_wait(&engine->perf.rings, base->command ? base->command->pidfd : -1, POLL_INTERVAL_MS);
	uint64_t now = session_clock(base->session);
	rings_drain(&engine->perf.rings);
	uint64_t complete_until = queues_settle(&engine->programs);
	uint64_t horizon = MAX(MIN(now, complete_until), REORDER_NS) - REORDER_NS;
	presence_check_files(&base->session->presence);
	engine->zeros.pid = 0;
	/* The probes must come out before anything else, such as writing, takes time. */
	if (base->session->presence.overwritten)
		return NULL;
	TRY(rings_deliver(&engine->perf.rings, horizon));
	session_advance(base->session, horizon);
	return NULL;
}

/* A thread may have been preempted in the middle of writing a record, and others' are behind that. */
static void await_last_records(struct kernel_engine *engine)
{
	enum { PATIENCE_MS = 1000 };
	for (int waited = 0; queues_settle(&engine->programs) < engine->perf.halt_time && waited < PATIENCE_MS;
	     waited++) {
		usleep(1000);
		rings_drain(&engine->perf.rings);
	}
}

static void halt(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	if (engine->perf.is_halted)
		return;
	programs_set_recording(&engine->programs, false);
	perf_events_halt(&engine->perf);
	await_last_records(engine);
	programs_take_counts(&engine->programs);
	engine->missed_by_kprobes = kernel_count_misses(engine) + engine->programs.missed;
}

/* Before 5.14, a fetch that faults counts as a miss too, though its hit is recorded. */
static void count_kprobe_misses(struct session *session, uint64_t missed)
{
	if (!missed)
		return;
	if (!kernel_is_at_least(5, 14)) {
		session_note(
			session,
			"the kernel counts %" PRIu64
			" faults and misses of kprobes as one; a fault is marked in its hit, so none "
			"counts as lost, but a hit within another probe would be missing. Linux 5.14 tells them apart",
			missed);
		return;
	}
	session_count_lost(session, missed);
	session_note(session,
	             "the kernel missed %" PRIu64 " hit%s of its probes, within another probe or with too many "
	             "calls open; they count as lost at the end of the run, though they may be other processes'",
	             missed, plural(missed));
}

static struct error *finish(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct session *session = base->session;
	TRY(rings_deliver(&engine->perf.rings, UINT64_MAX - 1));
	session_advance(session, engine->perf.halt_time);
	hits_count_dropped(&engine->programs);
	count_kprobe_misses(session, engine->missed_by_kprobes);
	perf_events_note_losses(&engine->perf);
	kernel_note_doubtful_zeros(engine);
	return NULL;
}

static struct error *disarm(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	halt(base);
	perf_events_close(&engine->perf);
	programs_close(&engine->programs);
	return run_group_end(&engine->group);
}

static void destroy(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	perf_events_free(&engine->perf);
	arena_free(&engine->arena);
	free(engine);
}

static struct error *on_bpf_record(struct perf_events *perf, const struct perf_event_header *record)
{
	return hits_handle(&CONTAINER_OF(perf, struct kernel_engine, perf)->programs,
	                   (const struct hit_record *)record);
}

struct engine *kernel_engine_new(void)
{
	struct kernel_engine *engine = xalloc(sizeof(*engine));
	engine->engine = (struct engine){ .prepare = prepare,
		                          .arm = arm,
		                          .poll = poll_rings,
		                          .halt = halt,
		                          .finish = finish,
		                          .disarm = disarm,
		                          .destroy = destroy };
	perf_events_init(&engine->perf, &engine->engine);
	engine->perf.on_private_sample = private_events_fire;
	engine->perf.on_bpf_record = on_bpf_record;
	programs_init(&engine->programs, &engine->perf);
	engine->group.fd = -1;
	return &engine->engine;
}
