#include "record/ptrace/ptrace_engine.h"

#include <limits.h>

#include "base/file.h"
#include "record/engine/signals.h"
#include "record/inferior/added_breakpoints.h"
#include "record/inferior/attach.h"
#include "record/inferior/family.h"
#include "record/inferior/wait.h"
#include "record/presence/files.h"
#include "record/ptrace/delivery.h"
#include "record/ptrace/files.h"
#include "record/ptrace/leave.h"
#include "record/ptrace/loading.h"
#include "record/ptrace/mend.h"
#include "record/ptrace/rescue.h"
#include "record/ptrace/stops.h"
#include "record/ptrace/supervisor.h"
#include "record/ptrace/watches.h"

static struct tracer *self(struct engine *engine)
{
	return CONTAINER_OF(engine, struct tracer, engine);
}

/* The command is forked by now, and keeps what it inherited. */
static void prepare_self(struct tracer *tracer)
{
	enum { SPARE_DESCRIPTORS = 48 }; /* for the output, /proc and the files in stacks */
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &child, NULL);
	uint64_t limit = file_raise_limit();
	tracer->descriptor_budget = (int)MIN(limit, INT_MAX) - SPARE_DESCRIPTORS;
}

static struct error *prepare(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	prepare_self(tracer);
	presence_begin(&engine->session->presence, &engine->coverage);
	engine->session->presence.mend = tracer_mend;
	engine->session->presence.context = tracer;
	engine->session->processes.is_live = true;
	TRY(files_from_plan(tracer, engine->plan));
	if (engine->command) {
		TRY(tracer_seize_command(tracer, engine->command->pid));
		engine->command->is_traced = true;
	}
	FOR_EACH(pid, &engine->options->pids)
		TRY(tracer_seize_process(tracer, (pid_t)*pid));
	return NULL;
}

/* Each process gets the breakpoints when its mappings are next looked at. For the one that is held, that is now. */
static struct error *extend(struct engine *engine, struct coverage *coverage, const number_list *family)
{
	(void)family;
	TRY(added_breakpoints_list(coverage->plan));
	TRY(files_from_plan(self(engine), coverage->plan));
	presence_begin(&engine->session->presence, coverage);
	return NULL;
}

static struct error *take_held_error(struct tracer *tracer)
{
	struct error *error = tracer->held_error;
	tracer->held_error = NULL;
	if (error) { /* the others repeat it */
		error_free(error->next);
		error->next = NULL;
	}
	return error;
}

static struct error *arm(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	supervisor_withdraw();
	rescue_install(tracer);
	engine->session->start_time = monotonic_ns();
	if (engine->options->pids.count)
		TRY(tracer_begin(tracer));
	if (engine->command)
		command_release(engine->command);
	while (engine->command && !tracer->command_has_executed && task_find(tracer, engine->command->pid))
		TRY(tracer_advance(tracer));
	return NULL;
}

static bool is_over(const struct tracer *tracer)
{
	const struct engine *engine = &tracer->engine;
	struct stop_request request = signals_received();
	return request.count || request.time_is_up || session_is_full(engine->session) ||
	       (engine->command && engine->command->has_exited &&
	        !(engine->options->awaits_descendants && tracer->tasks));
}

static struct error *poll_tasks(struct engine *engine)
{
	struct tracer *tracer = self(engine);
	uint64_t until = monotonic_ns() + POLL_INTERVAL_MS * UINT64_C(1000000);
	while (!tracer->has_left && !is_over(tracer) && monotonic_ns() < until)
		TRY(jumps_of(tracer) ? jumps_of(tracer)->advance(tracer) : tracer_advance(tracer));
	family_adopt_orphans(tracer);
	presence_check_files(&engine->session->presence);
	session_advance(engine->session, tracer_now(tracer));
	return take_held_error(tracer);
}

static void hand_back_command(struct tracer *tracer)
{
	struct command *command = tracer->engine.command;
	if (command)
		command->is_traced = tracer->tasks != NULL;
}

static void halt(struct engine *engine)
{
	tracer_leave(self(engine));
	hand_back_command(self(engine));
}

static struct error *finish(struct engine *engine)
{
	presence_check_files(&engine->session->presence);
	return take_held_error(self(engine));
}

static bool tend(struct engine *engine)
{
	bool has_more = tracer_tend(self(engine));
	hand_back_command(self(engine));
	return has_more;
}

static struct error *disarm(struct engine *engine)
{
	halt(engine);
	return NULL;
}

static void destroy(struct engine *engine)
{
	rescue_install(NULL);
	error_free(self(engine)->held_error);
	arena_free(&self(engine)->arena);
	free(ptrace_engine_of(self(engine)));
}

static void on_new_thread(struct tracer *tracer, struct task *task)
{
	trap_action_watch(tracer, task);
	watches_update(tracer, task);
}

void ptrace_engine_init(struct ptrace_engine *engine)
{
	static const struct tracer_hooks hooks = { .on_wait = stops_handle,
		                                   .on_new_thread = on_new_thread,
		                                   .on_mappings = space_follow_mappings,
		                                   .on_fork = space_inherit };
	struct tracer *tracer = &engine->tracer;
	tracer->hooks = &hooks;
	tracer->engine = (struct engine){ .prepare = prepare,
		                          .extend = extend,
		                          .arm = arm,
		                          .poll = poll_tasks,
		                          .halt = halt,
		                          .finish = finish,
		                          .disarm = disarm,
		                          .tend = tend,
		                          .destroy = destroy };
	tracer->arch = arch_of_host();
	tracer->live = live_arch_of_host();
}

struct engine *ptrace_engine_new(void)
{
	struct ptrace_engine *engine = xalloc(sizeof(*engine));
	ptrace_engine_init(engine);
	return &engine->tracer.engine;
}
