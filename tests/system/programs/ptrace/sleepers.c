/*
 * Threads that sleep in system calls until their input ends. Three are woken by signals, one at a time, which they
 * take only while they wait: each signal must end one wait. The others are never woken, and must not notice a tracer.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EPOLL, POLL, SUSPEND, WOKEN, QUIET_EPOLL = WOKEN, NAP, SLEEPERS };

static struct sleeper {
	pthread_t thread;
	atomic_long sent, handled;
	atomic_int tid;
} sleepers[SLEEPERS];
static __thread struct sleeper *self;
static atomic_long wrong;
static int events;

__attribute__((noipa)) long mark(long n)
{
	return n;
}

/* It leaves in the first register what would be a bad first argument. */
static void on_signal(int signal)
{
	self->handled++;
	mark(-signal);
}

static int sleep_once(long kind)
{
	struct epoll_event event;
	sigset_t none;
	sigemptyset(&none);
	return kind == POLL      ? ppoll(NULL, 0, NULL, &none)
	       : kind == SUSPEND ? sigsuspend(&none)
	       : kind == NAP     ? nanosleep(&(struct timespec){ .tv_sec = 3600 }, NULL)
	                         : epoll_pwait(events, &event, 1, -1, &none);
}

static void *sleep_on(void *argument)
{
	self = argument;
	self->tid = gettid();
	for (long kind = self - sleepers, seen = 0;; seen = self->handled) {
		int result = sleep_once(kind);
		wrong += result != -1 || errno != EINTR || kind >= WOKEN;
		self->sent -= self->handled - seen;
	}
	return NULL;
}

static long unanswered(void)
{
	long count = 0;
	for (int i = 0; i < WOKEN; i++)
		count += sleepers[i].sent;
	return count;
}

int main(void)
{
	sigset_t waking;
	sigemptyset(&waking);
	sigaddset(&waking, SIGUSR1);
	sigprocmask(SIG_BLOCK, &waking, NULL);
	signal(SIGUSR1, on_signal);
	events = epoll_create1(0);
	for (int i = 0; i < SLEEPERS; i++) {
		pthread_create(&sleepers[i].thread, NULL, sleep_on, &sleepers[i]);
		while (!sleepers[i].tid)
			usleep(1000);
	}
	dprintf(1, "ready %d\n%d\n", getpid(), sleepers[NAP].tid);
	while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 1)) {
		for (int i = 0; i < WOKEN; i++) {
			if (sleepers[i].sent)
				continue;
			sleepers[i].sent++;
			pthread_kill(sleepers[i].thread, SIGUSR1);
		}
	}
	for (int i = 0; i < 5000 && unanswered(); i++)
		usleep(1000);
	printf("%ld wrong, %ld still asleep\n", (long)wrong, unanswered());
	return 0;
}
