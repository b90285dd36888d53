/* The ptrace engine's side of the engine interface. tracer.h has the design. */
#include <sys/resource.h>

#include "record/ptrace/supervisor.h"
#include "record/ptrace/tracer.h"
#include "record/signals.h"

static struct tracer *self(struct engine *engine)
{
	return (struct tracer *)engine;
}

static struct error *kernel_only(const char *what)
{
	return error_hint(error_new("the ptrace engine cannot %s", what), "only --engine kernel can, which needs root");
}

struct error *ptrace_engine_check(const struct run_options *options, const struct plan *plan)
{
	if (options->is_system_wide)
		return kernel_only("watch the whole system (-a)");
	if (options->events.count)
		return kernel_only("record tracepoints or other existing events");
	if (options->sample_hz)
		return kernel_only("take samples (--sample)");
	FOR_EACH(probe, &plan->probes)
		if ((*probe)->image->kind != IMAGE_PROGRAM)
			return kernel_only("probe the kernel or its modules");
	return NULL;
}

/* The command is forked by now, and keeps what it inherited. */
static void prepare_self(void)
{
	struct rlimit files;
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &child, NULL);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static struct error *prepare(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	prepare_self();
	engine->session->processes.is_live = true;
	TRY(files_from_plan(tracer));
	if (engine->command) {
		TRY(tracer_seize_command(tracer, engine->command->pid));
		engine->command->is_traced = true;
	}
	FOR_EACH(pid, &engine->options->pids)
		TRY(tracer_seize_process(tracer, (pid_t)*pid));
	return NULL;
}

static struct error *say_notes(struct tracer *tracer)
{
	while (tracer->notes_said < tracer->notes.count)
		TRY(session_note(tracer->engine.session, tracer->notes.items[tracer->notes_said++]));
	return NULL;
}

static struct error *arm(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	supervisor_withdraw();
	engine->session->start_time = monotonic_ns();
	if (engine->options->pids.count)
		TRY(tracer_begin(tracer));
	if (engine->command)
		command_release(engine->command);
	while (engine->command && !tracer->command_has_executed && task_find(tracer, engine->command->pid))
		TRY(tracer_advance(tracer));
	return say_notes(tracer);
}

static bool is_over(const struct tracer *tracer)
{
	const struct engine *engine = &tracer->engine;
	struct stop_request request = signals_received();
	return request.count || request.time_is_up || session_is_full(engine->session) ||
	       (engine->command && engine->command->has_exited);
}

static struct error *poll_tasks(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	uint64_t until = monotonic_ns() + POLL_INTERVAL_MS * UINT64_C(1000000);
	while (!tracer->has_left && !is_over(tracer) && monotonic_ns() < until)
		TRY(tracer_advance(tracer));
	family_adopt_orphans(tracer);
	return say_notes(tracer);
}

static void halt(struct engine *engine)
{
	tracer_leave(self(engine));
	if (engine->command)
		engine->command->is_traced = false;
}

static struct error *finish(struct engine *engine)
{
	return say_notes(self(engine));
}

static struct error *disarm(struct engine *engine)
{
	halt(engine);
	return NULL;
}

static void destroy(struct engine *engine)
{
	arena_free(&self(engine)->arena);
	free(engine);
}

struct engine *ptrace_engine_new(void)
{
	struct tracer *tracer = xalloc(sizeof(*tracer));
	tracer->engine = (struct engine){ .name = "ptrace",
		                          .prepare = prepare,
		                          .arm = arm,
		                          .poll = poll_tasks,
		                          .halt = halt,
		                          .finish = finish,
		                          .disarm = disarm,
		                          .destroy = destroy };
	tracer->arch = arch_of_host();
	tracer->live = live_arch_of_host();
	return &tracer->engine;
}
