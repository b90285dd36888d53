/* Calls that are hard to put in order. It prints its own tree: a line for each call, with the thread and the depth. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static void tell(const char *call, int depth, int n)
{
	dprintf(1, "%d %d %s(n=%d)\n", gettid(), depth, call, n);
}

OPAQUE int fib(int n, int depth)
{
	tell("fib", depth, n);
	if (n < 2)
		return n;
	int first = HIDE(fib(n - 1, depth + 1));
	return first + HIDE(fib(n - 2, depth + 1));
}

OPAQUE int pong(int n, int depth);

/* These jump to each other, and so return together. */
OPAQUE int ping(int n, int depth)
{
	tell("ping", depth, n);
	return n ? pong(n - 1, depth + 1) : 7;
}

OPAQUE int pong(int n, int depth)
{
	tell("pong", depth, n);
	return n ? ping(n - 1, depth + 1) : 8;
}

OPAQUE int nap(int n, int depth)
{
	tell("nap", depth, n);
	usleep(n * 1000);
	return HIDE(n);
}

/* The child returns from it too. */
OPAQUE int split(int n, int depth)
{
	tell("split", depth, n);
	pid_t child = fork();
	if (child)
		waitpid(child, NULL, 0);
	else
		tell("split", depth, n);
	fib(child ? 1 : 2, depth + 1);
	return HIDE(child != 0);
}

OPAQUE void *take(int n)
{
	return HIDE(malloc(n < 1 ? 1 : n));
}

OPAQUE void take_small(void)
{
	for (int i = 0; i < 10; i++)
		free(take(i));
}

OPAQUE void take_large(void)
{
	free(take(5000));
	free(take(-1));
	sink = 0;
}

static void *work(void *unused)
{
	fib(3, 0);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, work, NULL);
	fib(4, 0);
	nap(30, 0);
	pthread_join(thread, NULL);
	ping(3, 0);
	if (!split(0, 0))
		_exit(0);
	take_small();
	take_large();
	return 0;
}
