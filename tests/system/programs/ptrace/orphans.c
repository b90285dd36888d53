/* Ends by exit, kill or exec while its threads fork. "reap COMMAND" counts the descendants that a breakpoint killed. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { THREADS = 4 };

static volatile int forks;
/* pthread_create and exit need locks that fork holds, and on one CPU may wait minutes for their turn. */
static pthread_barrier_t all_created;

OPAQUE void step(void)
{
	sink = 1;
}

static void *fork_forever(void *unused)
{
	pthread_barrier_wait(&all_created);
	while (fork() != 0)
		forks++;
	step();
	_exit(unused != NULL);
}

static int reap(char **command)
{
	int status, trapped = 0;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (fork() == 0)
		execv(command[0], command);
	while (wait(&status) > 0)
		trapped += WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP;
	printf("%d trapped\n", trapped);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc > 2)
		return reap(argv + 2);
	pthread_barrier_init(&all_created, NULL, THREADS);
	for (int i = 0; i < THREADS && argc == 2; i++)
		pthread_create(&thread, NULL, fork_forever, NULL);
	while (argc == 2 && forks < 10)
		usleep(100);
	if (argc == 2 && strcmp(argv[1], "kill") == 0)
		raise(SIGKILL);
	if (argc == 2 && strcmp(argv[1], "exec") == 0)
		execl(argv[0], argv[0], NULL);
	_exit(0);
}
