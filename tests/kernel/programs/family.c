/*
 * Calls work(0) to work(199) across exits that can take breakpoints away: from a child's workers ("forks"), or
 * from threads that outlive the main one ("threads").
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 10, CALLS = 20 };

__attribute__((noinline)) static void work(int n)
{
	__asm__ volatile("" : : "r"(n));
	sched_yield();
}

static void *worker(void *number)
{
	for (int i = 0; i < CALLS; i++)
		work((int)(intptr_t)number * CALLS + i);
	return NULL;
}

static void fork_workers(void)
{
	for (intptr_t i = 1; i < WORKERS; i++) {
		if (fork() == 0) {
			worker((void *)i);
			_exit(0);
		}
		if (i % 3 == 0)
			while (wait(NULL) > 0)
				continue;
	}
	worker(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "threads") == 0) {
		pthread_t thread;
		for (intptr_t i = 0; i < WORKERS; i++)
			pthread_create(&thread, NULL, worker, (void *)i);
		pthread_exit(NULL);
	}
	if (fork() == 0)
		fork_workers();
	wait(NULL);
	return 0;
}
