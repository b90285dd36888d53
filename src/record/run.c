#include "record/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "record/ptrace/supervisor.h"
#include "record/signals.h"

static void remove_probes(struct run *run)
{
	signals_acknowledge();
	run->removal_error = error_join(run->removal_error, run->engine->disarm(run->engine));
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

bool run_is_interrupted(void *context)
{
	struct run *run = context;
	struct stop_request request = signals_received();
	if (request.count || request.time_is_up)
		remove_probes(run);
	pass_signal_on(run);
	/* A reader that has stopped reading must not keep a signal from ending us. */
	if (request.count && !run->give_up_at)
		run->give_up_at = monotonic_ns() + 2000 * UINT64_C(1000000);
	if (request.count)
		signals_set_deadline(100 * UINT64_C(1000000));
	return request.count && monotonic_ns() > run->give_up_at;
}

static bool is_alive(pid_t pid)
{
	AUTO_FREE char *path = xprintf("/proc/%d/status", pid);
	AUTO_BUF struct buf status = { 0 };
	error_free(file_read(path, 1 << 16, &status));
	return status.length && !(strstr(buf_string(&status), "\nState:\tZ") && strstr(status.data, "\nThreads:\t1\n"));
}

static bool has_living_target(const struct run *run)
{
	if (run->command.pid)
		return !run->command.has_exited;
	FOR_EACH(pid, &run->options->pids)
		if (is_alive((pid_t)*pid))
			return true;
	return run->options->is_system_wide;
}

static bool has_work(struct run *run, const struct session *session)
{
	struct stop_request request = signals_received();
	if (request.count || request.time_is_up || session_is_full(session))
		return false;
	command_reap(&run->command, false);
	return has_living_target(run);
}

static void describe_run(struct run *run, const struct session *session)
{
	struct arena *arena = &run->plan->arena;
	struct utsname names = { 0 };
	struct timespec now;
	uname(&names);
	clock_gettime(CLOCK_REALTIME, &now);
	char *const *argv = run->options->command.argv;
	run->info = (struct run_info){
		.host = arena_strdup(arena, names.nodename),
		.kernel = arena_strdup(arena, names.release),
		.engine = run->engine->name,
		.command = argv ? base_name(argv[0]) : NULL,
		.realtime_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec -
		               (monotonic_ns() - session->start_time),
		.sites = run->plan->infos.items,
		.site_count = run->plan->infos.count,
	};
}

static struct error *note_silent_probes(struct run *run, struct session *session)
{
	FOR_EACH(probe, &run->plan->probes) {
		const struct image *image = (*probe)->image;
		if (image->kind != IMAGE_PROGRAM || session->probe_has_fired[(*probe)->index] ||
		    processes_ever_mapped(&session->processes, image))
			continue;
		AUTO_FREE char *text = xprintf("%s: no hits, as no recorded process had %s mapped; another copy of it "
		                               "may be in use: name that with -x",
		                               (*probe)->name, image->path);
		TRY(session_note(session, text));
	}
	return NULL;
}

static struct error *note_survivors(const struct run *run, struct session *session)
{
	size_t count = 0;
	if (run->options->is_system_wide || has_living_target(run))
		return NULL;
	for (const struct process *process = session->processes.by_pid; process; process = process->hh.next)
		count += process->pid != run->command.pid && is_alive(process->pid);
	AUTO_FREE char *text =
		xprintf("the recording ended with %s, while %zu of its children ran on; attach to them with -p",
	                run->info.command ? run->info.command : "the attached process", count);
	return count ? session_note(session, text) : NULL;
}

static struct error *stream(struct run *run, struct session *session)
{
	struct engine *engine = run->engine;
	TRY(engine->arm(engine));
	struct error *error = run->command.pid ? command_await_exec(&run->command) : NULL;
	run->exec_error = run->command.exec_error;
	TRY(error);
	if (run->options->duration_ns)
		signals_set_deadline(run->options->duration_ns);
	describe_run(run, session);
	TRY(session->sink->start(session->sink, &run->info));
	TRY(session_repeat_notes(session));
	while (has_work(run, session)) {
		TRY(session_flush(session));
		TRY(engine->poll(engine));
	}
	engine->halt(engine);
	/* Writing the rest may block, and a program that runs on must not pay for probes meanwhile. */
	if (has_living_target(run))
		remove_probes(run);
	signals_acknowledge();
	TRY(engine->finish(engine));
	TRY(note_silent_probes(run, session));
	TRY(note_survivors(run, session));
	TRY(session_finish(session));
	return session_flush(session);
}

/* After a first signal the command gets time to end; a second one leaves it to itself. */
static void await_command(struct run *run)
{
	for (pass_signal_on(run); run->command.is_released && !run->command.has_exited && run->signals_handled < 2;
	     pass_signal_on(run))
		command_reap(&run->command, true);
	signals_acknowledge();
}

static struct error *conclude(struct run *run, struct session *session, struct error *error)
{
	remove_probes(run);
	if (error && !run->command.has_exited && run->command.is_released && !run->exec_error)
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
	if (!error)
		error = session->sink->end(session->sink, &run->totals);
	run->has_ended = !error;
	return error_join(error, run->removal_error);
}

bool run_will_use_ptrace(const struct run_options *options)
{
	struct error *error = options->engine == ENGINE_AUTO && options->command.argv ? kernel_engine_check() : NULL;
	bool falls_back = error != NULL;
	error_free(error);
	return falls_back || options->engine == ENGINE_PTRACE;
}

static struct error *choose_engine(struct run *run)
{
	const struct run_options *options = run->options;
	struct error *error = options->engine == ENGINE_PTRACE ? NULL : kernel_engine_check();
	bool needs_kernel =
		!options->command.argv || options->is_system_wide || options->events.count || options->sample_hz;
	FOR_EACH(probe, &run->plan->probes)
		needs_kernel |= (*probe)->image->kind != IMAGE_PROGRAM;
	if (error && options->pids.count && !options->events.count)
		return error_hint(error, "%s. Or attach without the kernel's help: --engine ptrace",
		                  error->hint ? error->hint : "see 'probectl doctor'");
	if (error && (needs_kernel || options->engine == ENGINE_KERNEL))
		return error;
	if (error)
		note(run->plan->images->notes, "using the slower ptrace engine (%s)", error->message);
	bool uses_ptrace = error || options->engine == ENGINE_PTRACE;
	error_free(error);
	if (uses_ptrace) {
		TRY(ptrace_engine_check(options, run->plan));
		TRY(supervisor_split());
	}
	run->engine = uses_ptrace ? ptrace_engine_new() : kernel_engine_new();
	return NULL;
}

static struct error *prepare(struct run *run, struct session *session)
{
	struct engine *engine = run->engine;
	if (run->options->command.argv)
		TRY(command_start(&run->command, &run->options->command));
	signals_catch();
	engine->command = run->command.pid ? &run->command : NULL;
	struct error *error = engine->prepare(engine);
	if (signals_received().count) {
		error_free(error);
		return error_errno(EINTR, "stopped before the recording began");
	}
	TRY(error);
	plan_note_gaps(run->plan);
	run_note_unprobed(run->options, run->plan);
	return run->open_sink(run, &session->sink);
}

struct error *run_record(struct run *run)
{
	struct session session;
	run->command = (struct command){ .pidfd = -1, .channel = -1 };
	TRY(choose_engine(run));
	session_init(&session, run->plan);
	session.max_hits = run->options->max_hits;
	session.takes_stacks = run->options->takes_stacks;
	run->engine->options = run->options;
	run->engine->plan = run->plan;
	run->engine->session = &session;
	struct error *error = prepare(run, &session);
	error = conclude(run, &session, error ? error : stream(run, &session));
	command_close(&run->command);
	if (session.sink)
		session.sink->destroy(session.sink);
	run->engine->destroy(run->engine);
	session_free(&session);
	return error;
}
