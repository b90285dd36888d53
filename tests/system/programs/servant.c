/* Does what each line of its input or each argument says, and answers with a line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { MOST_THREADS = 64, PER_THREAD = 1000000 };

#ifndef FACTOR
#define FACTOR 3
#endif

static atomic_long calls, wrong;
static atomic_int stopping;
static long count;
static pthread_t threads[MOST_THREADS];
static long thread_count;

#ifdef PADDED
OPAQUE void padding(void)
{
	__asm__ volatile(".rept 77\nnop\n.endr");
}
#endif

OPAQUE long work(long n)
{
	return n * FACTOR + 1;
}

OPAQUE void greet(const char *text)
{
	KEEP(text);
}

static void call(long n)
{
	wrong += work(n) != n * FACTOR + 1;
	calls++;
}

static void *count_up(void *number)
{
	for (long i = 0; i < count; i++)
		call((long)number * PER_THREAD + i);
	return NULL;
}

static void *keep_busy(void *unused)
{
	for (long i = 0; !stopping; i++) {
		call(i);
		usleep(200);
	}
	return unused;
}

static void *call_thrice(void *unused)
{
	for (long i = 0; i < 3; i++) {
		call(i);
		usleep(500);
	}
	return unused;
}

static void *keep_spawning(void *unused)
{
	for (pthread_t thread; !stopping; pthread_join(thread, NULL))
		pthread_create(&thread, NULL, call_thrice, NULL);
	return unused;
}

static void *keep_forking(void *unused)
{
	while (!stopping) {
		pid_t child = fork();
		if (child == 0)
			_exit(call_thrice(NULL) != NULL);
		waitpid(child, NULL, 0);
	}
	return unused;
}

static void start(long more, void *(*body)(void *))
{
	for (; more > 0; more--, thread_count++)
		pthread_create(&threads[thread_count], NULL, body, (void *)thread_count);
}

static void join(void)
{
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
}

static void fork_tree(long depth)
{
	for (int i = 0; i < 3 && depth > 0; i++) {
		if (fork() == 0) {
			fork_tree(depth - 1);
			_exit(0);
		}
	}
	for (long i = 0; i < count; i++) {
		call(i);
		sched_yield();
	}
	while (wait(NULL) > 0)
		;
}

static void use_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	((long (*)(long (*)(long), long))dlsym(plugin, "enter"))(work, count);
	dlclose(plugin);
}

static void obey(const char *line)
{
	const char *text = strchr(line, ' ') ? strchr(line, ' ') + 1 : "";
	long number = strtol(text, NULL, 10);
	if (!strncmp(line, "call ", 5)) {
		call(number);
	} else if (!strncmp(line, "count ", 6)) {
		count = number;
	} else if (!strncmp(line, "threads ", 8)) {
		start(number, count_up);
		join();
	} else if (!strncmp(line, "busy ", 5)) {
		start(number, keep_busy);
	} else if (!strncmp(line, "spawn ", 6)) {
		start(number, keep_spawning);
	} else if (!strncmp(line, "breed ", 6)) {
		start(number, keep_forking);
	} else if (!strcmp(line, "rest")) {
		stopping = 1;
		join();
		stopping = 0;
	} else if (!strncmp(line, "abandon ", 8)) {
		start(number, count_up);
		pthread_exit(NULL);
	} else if (!strncmp(line, "forks ", 6)) {
		fork_tree(number);
	} else if (!strncmp(line, "plugin ", 7)) {
		use_plugin(text);
	} else if (!strncmp(line, "greet ", 6)) {
		greet(text);
	} else if (!strncmp(line, "name ", 5)) {
		prctl(PR_SET_NAME, text);
	} else if (!strncmp(line, "exec ", 5)) {
		execl(text, text, "call 99", NULL);
	} else if (!strncmp(line, "raise ", 6)) {
		raise((int)number);
	} else if (!strncmp(line, "exit ", 5)) {
		exit((int)number);
	} else if (!strcmp(line, "uid")) {
		call(getuid());
	}
	printf("%ld calls, %ld wrong\n", (long)calls, (long)wrong);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	for (char line[4096]; argc == 1 && fgets(line, sizeof(line), stdin);) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return 0;
}
