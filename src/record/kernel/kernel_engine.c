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
#include "record/perf/records.h"
#include "record/perf/sources.h"
#include "record/perf/targets.h"
#include "record/presence/files.h"

/* How long a record may be on its way from another CPU. */
enum { REORDER_NS = 10 * 1000 * 1000 };

static struct kernel_engine *self(struct engine *engine)
{
	return CONTAINER_OF(engine, struct kernel_engine, engine);
}

/* Each part has buffers of its own. The first few are the likeliest to be busy, and hundreds must fit in memory. */
static size_t ring_divisor(const struct kernel_engine *engine)
{
	enum { FULL_SIZE_PARTS = 8, DIVISOR = 8 };
	return engine->parts.count < FULL_SIZE_PARTS || engine->engine.options->buffer_size ? 1 : DIVISOR;
}

static struct kernel_part *add_part(struct kernel_engine *engine, struct coverage *coverage)
{
	struct kernel_part *part = ARENA_NEW(&engine->arena, struct kernel_part);
	*part = (struct kernel_part){ .engine = engine, .coverage = coverage, .group.fd = -1 };
	part->programs = (struct bpf_programs){ .perf = &engine->perf,
		                                .coverage = coverage,
		                                .followed = &engine->followed,
		                                .ring_divisor = ring_divisor(engine) };
	PUSH(&engine->arena, &engine->parts, part);
	return part;
}

static struct error *define_part(struct kernel_part *part)
{
	TRY(kernel_lower(part));
	TRY(run_group_begin(&part->group, part->engine->engine.session->notes));
	TRY(kernel_define(part));
	TRY(private_events_add(part));
	kernel_watches_add(&part->engine->watches, part->coverage);
	return queues_add(&part->programs);
}

static struct error *prepare(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	struct session *session = base->session;
	sources_begin(&engine->perf);
	struct kernel_part *part = add_part(engine, &base->coverage);
	TRY(define_part(part));
	presence_begin(&session->presence, &base->coverage);
	kernel_foresee_guard_pages(engine);
	TRY(sources_add_requested(&engine->perf));
	TRY(kernel_prepare_naming(engine));
	if (base->options->takes_stacks || base->options->needs.stack != STACK_UNUSED)
		namer_preload(base->plan->images);
	session->clock_offset = perf_clock_offset();
	struct error *foreign = proc_check();
	if (foreign)
		session_note(session, "%s, and it cannot check that the probes are in place; %s", foreign->message,
		             foreign->hint);
	error_free(foreign);
	note_step(session->notes, "attaching to the threads");
	TRY(targets_open(&engine->perf));
	TRY(kernel_watches_open_outputs(&engine->watches));
	return programs_attach(&part->programs);
}

static struct error *open_further_part(struct kernel_part *part, const number_list *family)
{
	struct kernel_engine *engine = part->engine;
	TRY(define_part(part));
	followed_add(&engine->followed, family);
	TRY(targets_open_more(&engine->perf, part->coverage->plan, family));
	TRY(kernel_watches_open_outputs(&engine->watches));
	followed_add(&engine->followed, &engine->perf.attached);
	TRY(programs_attach(&part->programs));
	if (!engine->is_armed)
		return NULL;
	TRY(targets_connect(&engine->perf, false));
	programs_set_recording(&part->programs, true);
	return NULL;
}

/* Its events must be closed before they are removed. */
static struct error *remove_events(struct kernel_part *part)
{
	struct perf_events *perf = &part->engine->perf;
	FOR_EACH(descriptor, &perf->descriptors)
		if (descriptor->source->part == part)
			descriptor_close(perf, descriptor);
	for (size_t i = part->first_helper; i < part->helper_end; i++)
		close_descriptor(&perf->helpers.items[i]);
	return run_group_end(&part->group);
}

static struct error *remove_last_part(struct kernel_engine *engine)
{
	struct perf_events *perf = &engine->perf;
	struct kernel_part *part = engine->parts.items[--engine->parts.count];
	targets_close(perf);
	perf_events_close_trials(perf);
	perf->sources.count = perf->first_new_source;
	programs_close(&part->programs);
	return remove_events(part);
}

static struct error *retire(struct engine *base, const struct coverage *coverage)
{
	FOR_EACH(part, &self(base)->parts)
		if ((*part)->coverage == coverage)
			return remove_events(*part);
	return NULL;
}

static struct error *extend(struct engine *base, struct coverage *coverage, const number_list *family)
{
	struct kernel_engine *engine = self(base);
	struct kernel_part *part = add_part(engine, coverage);
	part->first_helper = engine->perf.helpers.count;
	engine->perf.first_new_source = engine->perf.sources.count;
	struct error *error = open_further_part(part, family);
	part->helper_end = engine->perf.helpers.count;
	if (error)
		return error_join(error, remove_last_part(engine));
	presence_begin(&base->session->presence, coverage);
	kernel_foresee_guard_pages(engine);
	return NULL;
}

static void set_recording(struct kernel_engine *engine, bool is_recording)
{
	FOR_EACH(part, &engine->parts)
		programs_set_recording(&(*part)->programs, is_recording);
}

/* Returns the time up to which no hit is held up. */
static uint64_t settle_queues(struct kernel_engine *engine)
{
	uint64_t complete_until = UINT64_MAX;
	FOR_EACH(part, &engine->parts) {
		uint64_t own = queues_settle(&(*part)->programs);
		complete_until = MIN(complete_until, own);
	}
	return complete_until;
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
		followed_add(&engine->followed, &pids);
		FOR_EACH(pid, &pids) {
			processes_snapshot(&session->processes, (int32_t)*pid);
			if (engine->perf.keeps_to_family)
				perf_family_add(&engine->perf, (int32_t)*pid);
		}
	}
	/* Until the last is connected, a call could be seen in part; what comes before the start is dropped. */
	TRY(targets_connect(&engine->perf, false));
	followed_remove(&engine->followed, &base->left_out);
	session->start_time = session_clock(session);
	set_recording(engine, true);
	engine->is_armed = true;
	if (!base->command)
		FOR_EACH(pid, &engine->perf.attached)
			kernel_watches_begin(&engine->watches, (int32_t)*pid);
	if (base->command)
		command_release(base->command);
	return NULL;
}

static struct error *feed(struct kernel_engine *engine)
{
	struct engine *base = &engine->engine;
	uint64_t now = session_clock(base->session);
	rings_drain(&engine->perf.rings);
	uint64_t complete_until = settle_queues(engine);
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

static struct error *poll_rings(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	bool awaits_exit = base->command && !base->command->has_exited;
	const int wake_fds[] = { awaits_exit ? base->command->pidfd : -1, base->watcher ? base->watcher->wake_fd : -1 };
	rings_wait(&engine->perf.rings, wake_fds, POLL_INTERVAL_MS);
	return feed(engine);
}

/* After an exec, a variable may be at the address that it had before. The session must have seen that exec first. */
static struct error *watch(struct engine *base, int32_t pid, const maps_lines *lines, bool is_new_program,
                           bool *has_set)
{
	struct kernel_watches *watches = &self(base)->watches;
	*has_set = false;
	if (!kernel_watches_differ(watches, pid, lines) &&
	    !(is_new_program && kernel_watches_differ(watches, pid, &(maps_lines){ 0 })))
		return NULL;
	for (uint64_t now = session_clock(base->session); base->session->now < now;) {
		if (self(base)->perf.is_halted || base->session->presence.overwritten)
			return NULL;
		usleep(REORDER_NS / 1000);
		TRY(feed(self(base)));
	}
	*has_set = !self(base)->perf.is_halted && kernel_watches_follow(watches, pid, lines);
	return NULL;
}

/* A thread may have been preempted in the middle of writing a record, and others' are behind that. */
static void await_last_records(struct kernel_engine *engine)
{
	enum { PATIENCE_MS = 1000 };
	for (int waited = 0; settle_queues(engine) < engine->perf.halt_time && waited < PATIENCE_MS; waited++) {
		usleep(1000);
		rings_drain(&engine->perf.rings);
	}
}

static void halt(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	if (engine->perf.is_halted)
		return;
	set_recording(engine, false);
	perf_events_halt(&engine->perf);
	await_last_records(engine);
	FOR_EACH(part, &engine->parts) {
		programs_take_counts(&(*part)->programs);
		engine->missed_by_kprobes += kernel_count_misses(*part) + (*part)->programs.missed;
	}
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
	FOR_EACH(part, &engine->parts)
		hits_count_dropped(&(*part)->programs);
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
	kernel_watches_close(&engine->watches);
	FOR_EACH(part, &engine->parts)
		programs_close(&(*part)->programs);
	followed_close(&engine->followed);
	struct error *errors = NULL;
	FOR_EACH(part, &engine->parts)
		errors = error_join(errors, run_group_end(&(*part)->group));
	return errors;
}

static void destroy(struct engine *base)
{
	struct kernel_engine *engine = self(base);
	perf_events_free(&engine->perf);
	arena_free(&engine->arena);
	free(engine);
}

static struct error *on_bpf_record(const struct ring *ring, const struct perf_event_header *record)
{
	return hits_handle(queue_programs(ring), (const struct hit_record *)record);
}

static struct error *on_write(struct perf_events *perf, const struct descriptor *descriptor,
                              const struct sample *sample, struct firing firing, struct stack_source *stack)
{
	stack->is_after_write = true;
	return kernel_watches_fire(&self(perf->engine)->watches, descriptor, sample, &firing);
}

static void on_thread(struct perf_events *perf, int32_t tid)
{
	kernel_watches_attach_thread(&self(perf->engine)->watches, tid);
}

struct engine *kernel_engine_new(void)
{
	struct kernel_engine *engine = xalloc(sizeof(*engine));
	engine->engine = (struct engine){ .prepare = prepare,
		                          .extend = extend,
		                          .retire = retire,
		                          .watch = watch,
		                          .arm = arm,
		                          .poll = poll_rings,
		                          .halt = halt,
		                          .finish = finish,
		                          .disarm = disarm,
		                          .destroy = destroy };
	perf_events_init(&engine->perf, &engine->engine);
	engine->perf.on_private_sample = private_events_fire;
	engine->perf.on_bpf_record = on_bpf_record;
	engine->perf.on_write = on_write;
	engine->perf.on_thread = on_thread;
	engine->watches.perf = &engine->perf;
	engine->followed = (struct followed_processes){ .map = -1, .link = -1 };
	return &engine->engine;
}
