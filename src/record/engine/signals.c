#include "record/engine/signals.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t latest, count, from_terminal, time_is_up;

static bool is_from_terminal(const siginfo_t *info)
{
	if (info->si_code == SI_QUEUE)
		return info->si_value.sival_int == SI_KERNEL;
	return info->si_code == SI_KERNEL && info->si_signo != SIGHUP;
}

void signals_relay(pid_t pid, const siginfo_t *info)
{
	sigqueue(pid, info->si_signo, (union sigval){ .sival_int = is_from_terminal(info) ? SI_KERNEL : SI_USER });
}

static void take_note(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (signal == SIGPIPE || signal == SIGXFSZ)
		return; /* the write fails, which says it all */
	if (signal == SIGALRM) {
		time_is_up = !latest || time_is_up;
	} else {
		latest = signal;
		from_terminal = is_from_terminal(info);
		count++;
	}
	alarm(1);
}

bool signals_absorb_cut_file(const siginfo_t *info)
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	void *page = (void *)((uintptr_t)info->si_addr / page_size * page_size);
	return info->si_signo == SIGBUS && info->si_code == BUS_ADRERR &&
	       mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (signals_absorb_cut_file(info))
		return;
	signal(number, SIG_DFL);
	raise(number);
}

void signals_catch(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGALRM };
	struct sigaction action = { .sa_sigaction = take_note, .sa_flags = SA_SIGINFO }, old;
	sigset_t all;
	sigemptyset(&all);
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		sigaddset(&all, signals[i]);
		if (signals[i] != SIGHUP || sigaction(signals[i], NULL, &old) != 0 || old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO }, NULL);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
}

void signals_set_deadline(uint64_t ns_from_now)
{
	uint64_t us = MAX(ns_from_now / 1000, 1);
	setitimer(ITIMER_REAL,
	          &(struct itimerval){ .it_value = { (time_t)(us / 1000000), (suseconds_t)(us % 1000000) } }, NULL);
}

struct stop_request signals_received(void)
{
	return (struct stop_request){ latest, (unsigned)count, from_terminal, time_is_up };
}

struct error *signals_check_stop(void)
{
	return count || time_is_up ? error_errno(EINTR, "stopped before the recording began") : NULL;
}

void signals_acknowledge(void)
{
	alarm(0);
}
