#include "record/ptrace/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/signals.h"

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

struct error *supervisor_split(void)
{
	sigset_t awaited = awaited_signals(), mask;
	struct sigaction usual = { .sa_handler = SIG_DFL }, inherited;
	pid_t parent = getpid();
	fflush(NULL);
	sigprocmask(SIG_BLOCK, &awaited, &mask);
	sigaction(SIGCHLD, &usual, &inherited);
	pid_t child = fork();
	int code = errno, status = child > 0 ? stand_in(child, &awaited) : 0;
	if (child > 0 && WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	sigaction(SIGCHLD, &inherited, NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (child < 0)
		return error_errno(code, "cannot start the tracing process");
	if (child > 0)
		return error_hint(error_new("the tracing process was ended by signal %d", WTERMSIG(status)),
		                  "any breakpoints are still in the program, which dies at its next hit; restart it");
	/* The stand-in's death ends the recording just as --duration would. */
	prctl(PR_SET_PDEATHSIG, SIGALRM);
	return getppid() == parent ? NULL : error_errno(EINTR, "stopped before the recording began");
}

void supervisor_withdraw(void)
{
	setsid();
	prctl(PR_SET_NAME, "probe-tracer"); /* so that killing probectl by name spares it */
}
