/* Eight threads that call step(): argv[1] times each, or else until standard input ends. Each checks its own sum. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixture.h"

static long limit = -1;
static volatile int is_over;

OPAQUE long step(long n)
{
	return 3 * n + 1;
}

static void *work(void *unused)
{
	long n = 0, sum = 0;
	(void)unused;
	for (; n != limit && !is_over; n++)
		sum += step(n) - 3 * n;
	return (void *)(long)(sum != n);
}

int main(int argc, char **argv)
{
	pthread_t threads[8];
	long wrong = 0;
	char byte;
	if (argc > 1)
		limit = strtol(argv[1], NULL, 10);
	for (int i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	printf("ready %d\n", getpid());
	fflush(stdout);
	is_over = argc == 1 && read(0, &byte, 1) >= 0;
	for (int i = 0; i < 8; i++) {
		void *result;
		pthread_join(threads[i], &result);
		wrong += (long)result;
	}
	printf("%ld wrong\n", wrong);
	return 0;
}
