#include "record/ptrace/supervisor.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/notebook.h"
#include "base/proc.h"
#include "image/loader/loaded.h"
#include "record/engine/signals.h"
#include "record/inferior/added_breakpoints.h"
#include "record/inferior/memory.h"
#include "record/inferior/patched_pids.h"
#include "record/ptrace/breakpoints.h"
#include "record/ptrace/files.h"
#include "record/ptrace/ptrace_engine.h"
#include "record/ptrace/watches.h"

/* Returns whether nothing is left in the process. */
static bool clean_process(struct tracer *tracer, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct space space = { .memory = -1 };
	maps_lines lines = { 0 };
	pid_t tid = proc_living_thread(pid);
	error_free(maps_read(&arena, pid, &lines));
	if (!lines.count || !space_open(tracer, &space, tid))
		return !proc_is_alive(pid);
	files_add_loader(tracer, tid, &lines);
	FOR_EACH(file, &ptrace_engine_of(tracer)->files) {
		address_list biases = image_load_biases(&arena, pid, &lines, (*file)->image);
		FOR_EACH(bias, &biases)
			breakpoints_lift(tracer, &space, &(struct loaded_file){ .file = *file, .bias = *bias });
	}
	added_breakpoints_lift(&space, &lines);
	close_descriptor(&space.memory);
	return true;
}

static struct error *clean_up_after(struct tracer *tracer, int signal)
{
	struct error *error = error_new("the tracing process was ended by signal %d (%s)", signal, strsignal(signal));
	AUTO_ARENA struct arena arena = { 0 };
	string_list left = { 0 };
	number_list seized = { 0 };
	for (pid_t pid = patched_pids_next(0); pid; pid = patched_pids_next(pid))
		if (!clean_process(tracer, pid) || !watches_seize_untraced(&arena, pid, &seized))
			PUSH(&arena, &left, arena_printf(&arena, "%d", pid));
	watches_release_seized(tracer, &seized);
	if (left.count)
		return error_hint(error,
		                  "its breakpoints are still in process %s, which dies at its next hit; restart it",
		                  names_joined(&arena, &left, left.count));
	if (patched_pids_are_jumped())
		return error_hint(
			error,
			"the recording is cut short. Its jumps stay in the program and do nothing, but no other "
			"engine can probe there until --engine jump has attached once more. %s",
			patched_pids_are_rescued()
				? "It took the breakpoints out first, so the program runs on"
				: "A thread that was at a breakpoint in that moment may have died of SIGTRAP");
	if (patched_pids_are_rescued())
		return error_hint(error,
		                  "it took the probes out first, so the program runs on; the recording is cut short");
	return error_hint(
		error,
		"its breakpoints have been taken out since, but a thread that reached one in that moment has died of "
		"SIGTRAP or gone wrong; if the program was busy there, restart it");
}

static sigset_t awaited_signals(void)
{
	struct sigaction hangup;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	if (sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

/* Returns the child's status. */
static int stand_in(pid_t child, const sigset_t *awaited)
{
	int status;
	siginfo_t info;
	while (waitpid(child, &status, WNOHANG) != child)
		if (sigwaitinfo(awaited, &info) > 0 && info.si_signo != SIGCHLD)
			signals_relay(child, &info);
	return status;
}

static struct ptrace_engine engine_for_cleaning(const struct plan *plan)
{
	return (struct ptrace_engine){ .tracer = { .engine.plan = plan,
		                                   .arch = arch_of_host(),
		                                   .live = live_arch_of_host(),
		                                   .descriptor_budget = INT_MAX } };
}

struct error *supervisor_clean_up_loaders(int signal)
{
	CLEANUP(image_set_free) struct image_set images = { 0 };
	struct plan empty = { .images = &images };
	struct ptrace_engine engine = engine_for_cleaning(&empty);
	struct error *error = clean_up_after(&engine.tracer, signal);
	arena_free(&engine.tracer.arena);
	return error;
}

/* Makes ready beforehand, since each microsecond with breakpoints and no tracer can kill the program. */
static struct error *supervise(const struct plan *plan, pid_t child, const sigset_t *awaited)
{
	struct ptrace_engine engine = engine_for_cleaning(plan);
	error_free(files_from_plan(&engine.tracer, plan));
	int status = stand_in(child, awaited);
	if (WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	struct error *error = clean_up_after(&engine.tracer, WTERMSIG(status));
	arena_free(&engine.tracer.arena);
	return error;
}

struct error *supervisor_split(const struct plan *plan)
{
	if (!patched_pids_share() || !added_breakpoints_share())
		return error_errno(errno, "cannot start the tracing process");
	notes_say_waiting(plan->images->notes); /* or both would */
	sigset_t awaited = awaited_signals(), mask;
	struct sigaction usual = { .sa_handler = SIG_DFL }, inherited;
	pid_t parent = getpid();
	fflush(NULL);
	sigprocmask(SIG_BLOCK, &awaited, &mask);
	sigaction(SIGCHLD, &usual, &inherited);
	pid_t child = fork();
	struct error *error = NULL;
	if (child)
		error = child > 0 ? supervise(plan, child, &awaited)
		                  : error_errno(errno, "cannot start the tracing process");
	sigaction(SIGCHLD, &inherited, NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	TRY(error);
	/* The stand-in's death ends the recording just as --duration would. */
	prctl(PR_SET_PDEATHSIG, SIGALRM);
	return getppid() == parent ? NULL : error_errno(EINTR, "stopped before the recording began");
}

void supervisor_withdraw(void)
{
	setsid();
	prctl(PR_SET_NAME, "probe-tracer"); /* so that killing probectl by name spares it */
}
