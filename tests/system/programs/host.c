/* Does what each argument says, and then each line of its input if the last is "-". Its plugins are late_plugin.c. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#ifndef OFFSET
#define OFFSET 0
#endif

enum { THREADS = 4 };

static long (*_Atomic grow)(long);
static pthread_t threads[THREADS];

/* glibc has an inlined function of this name. */
OPAQUE int parse(int digit)
{
	sink = digit;
	return digit - '0';
}

OPAQUE void load(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		exit(9);
	grow = dlsym(plugin, "grow");
}

static void *await_plugin(void *number)
{
	while (!grow)
		usleep(100);
	return (void *)grow((long)number);
}

#ifdef USES_PTRACE
static int trace_a_child(void)
{
	int status = 0;
	if (fork() == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	wait(&status);
	return status;
}
#endif

static void on_trap(int signal)
{
	sink = signal;
}

/* A thread gives up the CPU at each stop of a tracer's. */
static void *work_and_load(void *path)
{
	enum { CALLS = 2000 };
	struct rusage usage;
	struct sigaction action;
	sigset_t mask;
	for (int i = 0; i < CALLS; i++)
		getrusage(RUSAGE_THREAD, &usage);
	load(path);
	sigaction(SIGTRAP, NULL, &action);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	printf("stopped at each call %d, handled %d, blocked %d\n", usage.ru_nvcsw >= CALLS,
	       action.sa_handler == on_trap, sigismember(&mask, SIGTRAP));
	return NULL;
}

static void run_deaf_worker(const char *path)
{
	sigset_t all, usual;
	sigfillset(&all);
	signal(SIGTRAP, on_trap);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	pthread_create(&threads[0], NULL, work_and_load, (void *)path);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	pthread_join(threads[0], NULL);
}

static void obey(const char *line)
{
	if (!strncmp(line, "parse ", 6))
		printf("%d\n", parse(line[6] + OFFSET));
	if (!strncmp(line, "load ", 5))
		load(line + 5);
	for (long i = 0; !strcmp(line, "threads") && i < THREADS; i++)
		pthread_create(&threads[i], NULL, await_plugin, (void *)i);
	for (long i = 0; !strcmp(line, "join") && i < THREADS; i++)
		pthread_join(threads[i], NULL);
	if (!strncmp(line, "worker ", 7))
		run_deaf_worker(line + 7);
	if (!strcmp(line, "euid"))
		printf("euid %d\n", (int)geteuid());
	if (!strcmp(line, "pid"))
		printf("%d\n", (int)getpid());
#ifdef USES_PTRACE
	if (!strcmp(line, "trace"))
		printf("traced: %d\n", trace_a_child());
#endif
	fflush(stdout);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	for (char line[4096]; !strcmp(argv[argc - 1], "-") && fgets(line, sizeof(line), stdin);) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return 0;
}
