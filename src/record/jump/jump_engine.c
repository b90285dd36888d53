#include "record/jump/jump_engine.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include "record/inferior/wait.h"
#include "record/jump/patch/interceptions.h"
#include "record/jump/patch/jumps.h"
#include "record/jump/placing.h"
#include "record/jump/retries.h"
#include "record/jump/ring_giving.h"
#include "record/jump/slow_hits.h"
#include "record/jump/stub_signals.h"
#include "record/jump/thread_names.h"
#include "record/ptrace/loading.h"

enum { US = 1000 };

static struct jump_engine *self(struct engine *engine)
{
	return jump_engine_of(CONTAINER_OF(engine, struct tracer, engine));
}

static bool has_extended_feature(unsigned in_ecx, unsigned in_edx)
{
	unsigned eax, ebx, ecx = 0, edx = 0;
	__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx);
	return (ecx & in_ecx) || (edx & in_edx);
}

const char *jump_engine_obstacle(void)
{
	if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) || !has_extended_feature(bit_LAHF_LM, 0))
		return "jumps need Linux 5.9, and a processor with FSGSBASE";
	return NULL;
}

static bool reaches_session(struct tracer *tracer, struct wait_result result)
{
	const struct task *task = task_find(tracer, result.tid);
	int event = result.status >> 16, signal = WSTOPSIG(result.status);
	if (!task || !task->space || !WIFSTOPPED(result.status) || tracer->is_holding)
		return true;
	if (event)
		return event != PTRACE_EVENT_STOP;
	return signal == (SIGTRAP | 0x80) ? task->is_loading : stub_signal_may_fire(tracer, task, signal);
}

/* The result goes back into the queue meanwhile, as the sink may have the tracer leave. */
static struct error *on_wait(struct tracer *tracer, struct wait_result result)
{
	struct jump_engine *engine = jump_engine_of(tracer);
	struct error *error = NULL;
	if (!tracer->is_leaving && reaches_session(tracer, result)) {
		tracer->next_wait--;
		error = recorder_catch_up(&engine->recorder);
		if (tracer->is_leaving)
			return error;
		tracer->next_wait++;
	}
	return error_join(error, engine->plain_hooks->on_wait(tracer, result));
}

static void on_new_thread(struct tracer *tracer, struct task *task)
{
	rings_give_to_thread(tracer, task);
	retries_plan(tracer, task->space);
	jump_engine_of(tracer)->plain_hooks->on_new_thread(tracer, task);
}

static void on_fork(const struct space *parent, struct space *child)
{
	space_inherit(parent, child);
	patched_space_inherit(parent, child);
}

static void on_task_end(struct tracer *tracer, struct task *task)
{
	if (task->source)
		recorder_end(&jump_engine_of(tracer)->recorder, task->source);
}

static void on_space_end(struct space *space)
{
	patched_space_release(space->patched);
}

/* Each look at a ring costs its thread a cache miss, so the rings are left to fill a little. */
static void rest(const struct recorder *recorder)
{
	enum { BUSY_BYTES = 4 << 10, SHORT_NS = 50 * US, USUAL_NS = 1000 * US, IDLE_NS = POLL_INTERVAL_MS * 1000 * US };
	size_t collected = recorder->last_collected;
	areas_announce_sleep();
	if (!recorder_is_awaited(recorder))
		areas_sleep(collected > BUSY_BYTES ? SHORT_NS : collected ? USUAL_NS : IDLE_NS);
}

static struct error *advance(struct tracer *tracer)
{
	enum { WAITS_INTERVAL_NS = 100 * US };
	struct jump_engine *engine = jump_engine_of(tracer);
	struct recorder *recorder = &engine->recorder;
	bool is_done = false;
	recorder_collect(recorder);
	TRY(recorder->has_asks ? slow_hits_serve(tracer) : recorder_feed(recorder, &is_done));
	uint64_t now = monotonic_ns();
	if (tracer->is_leaving || (!is_done && now - engine->waits_checked_at < WAITS_INTERVAL_NS))
		return NULL;
	engine->waits_checked_at = now;
	thread_names_check(tracer);
	retries_run(tracer);
	if (tracer->is_leaving)
		return NULL;
	if (tracer_has_event(tracer))
		return tracer_advance(tracer);
	if (is_done)
		rest(recorder);
	return NULL;
}

static void hide_patches(const struct loaded_file *loaded, uint64_t address, void *bytes, size_t size)
{
	stubs_hide(loaded->stubs, address, bytes, size);
}

static const struct jump_hooks jump_hooks = {
	.on_new_file = interceptions_add,
	.before_placing = placing_prepare,
	.patch = placing_patch,
	.has_a_jump_in_place = jumps_are_in_place,
	.find_lost_jumps = jumps_find_lost,
	.unpatch = jumps_remove,
	.unmap_stubs = placing_unmap_stubs,
	.hide_patches = hide_patches,
	.leave_stub = stub_leave,
	.take_signal = stub_signal_take,
	.may_trap = stub_may_trap,
	.on_hit = slow_hits_on_hit,
	.on_tls_block = slow_hits_on_tls_block,
	.advance = advance,
	.silence = areas_abandon,
	.skip_hit = stub_skip_hit,
	.release_thread = rings_take_back,
};

static struct error *prepare(struct engine *engine)
{
	enum { RDTSCP_BIT = 1 << 27 };
	struct jump_engine *jump = self(engine);
	const struct run_options *options = engine->options;
	jump->why_no_jumps = jump_engine_obstacle();
	jump->options = (struct stub_options){ .drops_when_full = options->drops_when_full,
		                               .has_clock = ticks_are_reliable() && has_extended_feature(0, RDTSCP_BIT),
		                               .counts_in_order = options->max_hits != 0,
		                               .stack_size = options->stack_size };
	jump->recorder = (struct recorder){ .tracer = &jump->ptrace.tracer,
		                            .counts_in_order = jump->options.counts_in_order,
		                            .given_backlog = options->buffer_size };
	engine->session->loss_cure = "raise --buffer-size, write to a file, or leave out --drop-when-full";
	engine->session->presence.list_jumps = jumps_list;
	return jump->plain.prepare(engine);
}

static struct error *extend(struct engine *engine, struct coverage *coverage, const number_list *family)
{
	self(engine)->plans_added++;
	return self(engine)->plain.extend(engine, coverage, family);
}

static struct error *finish(struct engine *engine)
{
	struct jump_engine *jump = self(engine);
	TRY(recorder_catch_up(&jump->recorder));
	slow_hits_explain(&jump->ptrace.tracer);
	return jump->plain.finish(engine);
}

static void destroy(struct engine *engine)
{
	recorder_free(&self(engine)->recorder);
	self(engine)->plain.destroy(engine);
}

struct engine *jump_engine_new(void)
{
	struct jump_engine *engine = xalloc(sizeof(*engine));
	struct tracer *tracer = &engine->ptrace.tracer;
	ptrace_engine_init(&engine->ptrace);
	engine->ptrace.jumps = &jump_hooks;
	engine->plain = tracer->engine;
	engine->plain_hooks = tracer->hooks;
	engine->hooks = (struct tracer_hooks){ on_wait, on_new_thread, engine->plain_hooks->on_mappings,
		                               on_fork, on_task_end,   on_space_end };
	tracer->hooks = &engine->hooks;
	tracer->engine.prepare = prepare;
	tracer->engine.extend = extend;
	tracer->engine.finish = finish;
	tracer->engine.destroy = destroy;
	return &tracer->engine;
}
