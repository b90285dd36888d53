#include "record/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/notebook.h"
#include "base/proc.h"
#include "image/changes.h"
#include "probe/plan/gap_notes.h"
#include "record/engine/signals.h"
#include "record/engine/targets.h"
#include "record/presence/files.h"
#include "record/run_notes.h"
#include "record/session/closing.h"

static void remove_probes(struct run *run)
{
	signals_acknowledge();
	run->removal_error = error_join(run->removal_error, run->engine->disarm(run->engine));
	if (run->late)
		run->removal_error = error_join(run->removal_error, late_stop(run->late));
}

/* A signal that was sent to probectl alone is passed on, as if the command had been run without it. */
static void pass_signal_on(struct run *run)
{
	struct stop_request request = signals_received();
	if (request.count == run->signals_handled)
		return;
	run->signals_handled = request.count;
	run->signal = request.signal;
	if (run->command.is_released && !run->command.has_exited && !request.from_terminal)
		kill(run->command.pid, request.signal);
}

bool run_is_interrupted(void *context, uint64_t stalled_ns)
{
	enum { PATIENCE_NS = 2000 * 1000 * 1000, RECHECK_NS = 100 * 1000 * 1000 };
	struct run *run = context;
	struct stop_request request = signals_received();
	if (request.count || request.time_is_up)
		remove_probes(run);
	pass_signal_on(run);
	if (!request.count)
		return false;
	/* A reader that has stopped must not keep a signal from ending us. A slow one may, until a second signal. */
	if (!run->blocked_at)
		run->blocked_at = monotonic_ns();
	signals_set_deadline(RECHECK_NS);
	bool gives_up =
		monotonic_ns() - run->blocked_at > PATIENCE_NS && (stalled_ns > PATIENCE_NS || request.count > 1);
	run->gave_up_on_output |= gives_up;
	return gives_up;
}

/*
 * After a signal, a write that blocks only now must be broken too. Not after one SIGINT that found the output free:
 * that is how a user asks for the table, which a pager may take at leisure.
 */
static void limit_blocking(const struct run *run)
{
	signals_acknowledge();
	struct stop_request request = signals_received();
	if (request.count > 1 || (request.count && (request.signal != SIGINT || run->blocked_at)))
		signals_set_deadline(1000 * UINT64_C(1000000));
}

static bool has_living_descendant(const struct session *session)
{
	for (const struct process *process = session->processes.by_pid; process; process = process->hh.next)
		if (proc_is_alive(process->pid))
			return true;
	return false;
}

static bool has_living_target(const struct run *run, const struct session *session)
{
	if (run->options->awaits_descendants && has_living_descendant(session))
		return true;
	if (run->command.pid)
		return !run->command.has_exited;
	FOR_EACH(pid, &run->attached)
		if (proc_is_alive((pid_t)*pid))
			return true;
	return run->options->is_system_wide;
}

/*
 * A daemon's parent may be dead before the record of its fork has come. That record comes before the one of the
 * parent's end, so none is outstanding once the session has seen every process end; unless such a record was lost.
 */
static bool may_hear_of_descendants(const struct run *run, const struct session *session)
{
	enum { PATIENCE_NS = 1000 * 1000 * 1000 };
	return run->options->awaits_descendants && session->processes.by_pid &&
	       monotonic_ns() - run->last_seen_alive < PATIENCE_NS;
}

static bool has_work(struct run *run, const struct session *session)
{
	struct stop_request request = signals_received();
	if (request.count || request.time_is_up || session_is_full(session) || session->presence.overwritten)
		return false;
	command_reap(&run->command, false);
	if (!has_living_target(run, session))
		return may_hear_of_descendants(run, session);
	run->last_seen_alive = monotonic_ns();
	return true;
}

static void describe_run(struct run *run, const struct session *session)
{
	struct arena *arena = &run->plan->images->arena;
	struct utsname names = { 0 };
	uname(&names);
	char *const *argv = run->options->command.argv;
	run->info = (struct run_info){
		.host = arena_strdup(arena, names.nodename),
		.kernel = arena_strdup(arena, names.release),
		.engine = run->type->abilities->name,
		.command = argv ? base_name(argv[0]) : NULL,
		.specs = run->specs,
		.realtime_ns = realtime_ns() - (session_clock(session) - session->start_time),
		.sites = run->engine->infos.items,
		.site_count = run->engine->infos.count,
		.more_sites = run->late != NULL,
	};
}

static void start_duration(const struct run *run, uint64_t extra_ns)
{
	if (run->options->duration_ns)
		signals_set_deadline(run->options->duration_ns + extra_ns);
}

static struct error *begin(struct run *run, struct session *session)
{
	enum { LONGEST_START_NS = 1000 * 1000 * 1000 };
	struct engine *engine = run->engine;
	presence_check_files(&session->presence);
	run->attached = run_targets(&session->arena, run->options);
	run->last_seen_alive = monotonic_ns();
	struct error *error = engine->arm(engine);
	note_step(session->notes, NULL);
	TRY(error);
	error = run->command.pid ? command_await_exec(&run->command) : NULL;
	run->exec_error = run->command.exec_error;
	TRY(error);
	/* The time counts from the ready line, but must also end a start that the output blocks. */
	start_duration(run, LONGEST_START_NS);
	describe_run(run, session);
	engine->infos_announced = engine->infos.count;
	if (run->late)
		late_begin_output(run->late);
	TRY(session->sink->start(session->sink, &run->info));
	if (run->options->pids.count || run->options->is_system_wide) {
		presence_check_all(&session->presence);
		run_note_left_out(run, session);
		TRY(session_flush(session));
		AUTO_ARENA struct arena arena = { 0 };
		run->on_ready(run_describe_probes(&arena, run));
	}
	start_duration(run, 0);
	return NULL;
}

static struct error *stream(struct run *run, struct session *session)
{
	struct engine *engine = run->engine;
	TRY(begin(run, session));
	while (has_work(run, session)) {
		TRY(session_flush(session));
		presence_poll(&session->presence);
		TRY(engine->poll(engine));
		if (run->late)
			TRY(late_poll(run->late));
	}
	/* Where it can, the last check does not prolong the recording. */
	if (run->type->probes_outlast_halt)
		engine->halt(engine);
	presence_check_all(&session->presence);
	engine->halt(engine);
	/* Writing the rest may block, and a program that runs on must not pay for probes meanwhile. */
	bool runs_on = has_living_target(run, session);
	if (runs_on)
		remove_probes(run);
	pass_signal_on(run);
	limit_blocking(run);
	TRY(engine->finish(engine));
	if (run->late)
		TRY(late_finish(run->late));
	run_note_silence(run, session);
	watchpoints_note_silence(engine);
	run_note_changed_files(run, session);
	if (!runs_on && !run->options->is_system_wide)
		run_note_survivors(run, session);
	session_finish(session);
	return session_flush(session);
}

static bool tend(struct run *run)
{
	return run->engine->tend && run->engine->tend(run->engine);
}

/* After a first signal the command gets time to end; a second one leaves it to itself. */
static void await_command(struct run *run)
{
	for (pass_signal_on(run); run->command.is_released && !run->command.has_exited && run->signals_handled < 2;
	     pass_signal_on(run))
		command_reap(&run->command, !tend(run));
	signals_acknowledge();
}

static struct error *conclude(struct run *run, struct session *session, struct error *error)
{
	note_step(session->notes, NULL);
	remove_probes(run);
	bool is_signalled = error && error->code == EINTR && run->signal;
	if (error && !is_signalled && !run->command.has_exited && run->command.is_released && !run->exec_error)
		note(session->notes, "%s; the probes are removed, and %s runs on", error->message,
		     run->options->command.argv[0]);
	await_command(run);
	run->totals = session->totals;
	if (run->command.has_exited && run->command.is_released) {
		int status = run->command.status;
		run->totals.has_exit = true;
		run->totals.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		run->totals.exit = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	run_note_fatal_trap(run, session);
	limit_blocking(run);
	if (!error)
		error = session_flush(session);
	if (!error)
		error = session->sink->end(session->sink, &run->totals);
	signals_acknowledge();
	run->has_ended = !error;
	return error_join(error, run->removal_error);
}

static void record_doubts(struct session *session)
{
	notes_say_waiting(session->notes);
	if (session->notes->book)
		FOR_EACH(text, &session->notes->book->for_recording)
			PUSH(&session->arena, &session->recorded_notes, *text);
}

static struct error *prepare(struct run *run, struct session *session)
{
	struct engine *engine = run->engine;
	if (run->options->command.argv)
		TRY(command_start(&run->command, &run->options->command));
	signals_catch();
	engine->command = run->command.pid ? &run->command : NULL;
	note_step(session->notes, "setting the probes");
	watchpoints_add(engine, run->plan);
	struct error *error = engine->prepare(engine), *stop = signals_check_stop();
	if (stop) {
		error_free(error);
		return stop;
	}
	TRY(error);
	coverage_note_gaps(&engine->coverage);
	if (run->late)
		TRY(late_start(run->late, engine));
	run->info = (struct run_info){ .sites = engine->infos.items,
		                       .site_count = engine->infos.count,
		                       .more_sites = run->late && !late_has_found_all(run->late) };
	TRY(image_set_check_unchanged(run->plan->images));
	record_doubts(session);
	return run->open_sink(run, &session->sink);
}

struct error *run_record(struct run *run)
{
	struct session session;
	run->command = (struct command){ .pidfd = -1, .channel = -1 };
	note_step(run->plan->images->notes, NULL);
	TRY(run->type->create(run->plan, &run->engine));
	session_init(&session, run->plan);
	session.max_hits = run->options->max_hits;
	session.takes_stacks = run->options->takes_stacks;
	session.is_system_wide = run->options->is_system_wide;
	session.needs = run->options->needs;
	run->engine->options = run->options;
	run->engine->plan = run->plan;
	run->engine->coverage = coverage_of(&run->plan->images->arena, run->plan);
	FOR_EACH(info, &run->plan->infos)
		PUSH(&run->plan->images->arena, &run->engine->infos, *info);
	run->engine->session = &session;
	struct error *error = prepare(run, &session);
	error = conclude(run, &session, error ? error : stream(run, &session));
	if (session.sink)
		session.sink->destroy(session.sink);
	while (tend(run))
		;
	command_close(&run->command);
	run->engine->destroy(run->engine);
	session_free(&session);
	limit_blocking(run); /* of the closing line */
	return error;
}
