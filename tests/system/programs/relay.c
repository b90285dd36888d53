/*
 * usage: relay CHAINS PAUSE_US [fork]
 * In each chain, a thread calls work with the next number, pauses, starts its successor and ends. With "fork", each
 * also has a child make one of the calls. It runs until its input ends.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { MOST_CHAINS = 64 };

static long turns[MOST_CHAINS], pause_us;
static int forks;
static _Atomic long wrong;

OPAQUE long work(long chain, long turn)
{
	return chain + turn;
}

static void call(long chain)
{
	long turn = turns[chain];
	wrong += work(chain, turn) != chain + turn;
}

static void call_in_child(long chain)
{
	int status = 0;
	pid_t child = fork();
	if (child == 0) {
		call(chain);
		_exit(0);
	}
	waitpid(child, &status, 0);
	wrong += status != 0;
	turns[chain]++;
}

static void *run_leg(void *number)
{
	long chain = (long)number;
	pthread_t next;
	pthread_detach(pthread_self());
	call(chain);
	turns[chain]++;
	if (forks)
		call_in_child(chain);
	if (pause_us)
		usleep(pause_us);
	while (pthread_create(&next, NULL, run_leg, number) != 0)
		usleep(1000);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t first;
	pause_us = strtol(argv[2], NULL, 10);
	forks = argc > 3;
	for (long chain = 0; chain < strtol(argv[1], NULL, 10); chain++)
		pthread_create(&first, NULL, run_leg, (void *)chain);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	printf("%ld wrong\n", wrong);
	fflush(stdout);
	_exit(0);
}
