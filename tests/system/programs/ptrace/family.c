/* Calls mark() from each kind of descendant. */
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static char *self;

OPAQUE void mark(int n)
{
	sink = n;
}

static void await(pid_t child)
{
	int status;
	if (waitpid(child, &status, 0) != child || status != 0)
		exit(1);
}

static void *run_again(void *unused)
{
	pthread_setname_np(pthread_self(), "renamed");
	mark(6);
	execl(self, self, "7", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t child;
	self = argv[0];
	mark(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
	if (argc > 1)
		return 0;
	if ((child = fork()) == 0) {
		mark(2);
		_exit(0);
	}
	await(child);
	if ((child = vfork()) == 0) {
		mark(3); // NOLINT(clang-analyzer-unix.Vfork): a hit in the borrowed memory is the test
		execl(self, self, "4", NULL);
		_exit(1);
	}
	await(child);
	posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){ "sh", "-c", "$0 5", self, NULL }, environ);
	await(child);
	pthread_create(&thread, NULL, run_again, NULL);
	pthread_exit(NULL);
}
