/* Jobs that one thread submits and another finishes, sections that nest, and blocks of memory of which some leak. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

struct job {
	long id;
	const char *name;
};

static jmp_buf target;
static void *volatile kept;

OPAQUE void submit(int id, int size)
{
	sink = id + size;
}

OPAQUE void finish(const struct job *job, int status)
{
	sink = job ? job->id : status;
}

OPAQUE void cancel(unsigned char id)
{
	sink = id;
}

OPAQUE void open_file(const char *path)
{
	sink = (unsigned char)*path;
}

OPAQUE char *take_buffer(int size)
{
	return sink = size, strdup("same text");
}

OPAQUE void give_back(void *buffer)
{
	free(buffer);
}

OPAQUE int section(int depth, int jumps)
{
	if (depth == 2 && jumps && setjmp(target))
		return 0;
	if (depth)
		section(depth - 1, jumps);
	else if (jumps)
		longjmp(target, 1);
	return sink = depth;
}

static void *work(void *unused)
{
	usleep(20000);
	finish(&(struct job){ 2, "b.txt" }, -5);
	finish(&(struct job){ 1, "a.txt" }, 0);
	finish(&(struct job){ 9, "none" }, 0);
	finish(NULL, 0);
	cancel(3);
	return unused;
}

static void run_jobs(void)
{
	pthread_t worker;
	for (int id = 1; id <= 4; id++)
		submit(id, id * 10);
	submit(4, 41);
	open_file(strdupa("a.txt"));
	if (!fork()) {
		finish(&(struct job){ 4, "child" }, 0);
		_exit(0);
	}
	wait(NULL);
	pthread_create(&worker, NULL, work, NULL);
	pthread_join(worker, NULL);
	char *first = take_buffer(1), *second = take_buffer(2);
	give_back(first);
	kept = second;
	section(1, 0);
	section(3, 1);
}

static inline __attribute__((always_inline)) void leak_inlined(void)
{
	kept = malloc(100);
}

OPAQUE void leak(void)
{
	kept = malloc(1000);
	leak_inlined();
}

OPAQUE void leak_zeroed(void)
{
	kept = calloc(3, 1000);
}

OPAQUE void grow(void)
{
	kept = NULL;
	for (size_t size = 8; size <= 4096; size *= 2)
		kept = realloc(kept, size);
}

OPAQUE void tidy(void)
{
	kept = malloc(77);
	free(kept);
	kept = malloc((size_t)1 << 62);
	free(kept);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[argc - 1], "jobs"))
		run_jobs();
	for (int i = 0; i < strtol(argv[argc - 1], NULL, 10); i++) {
		leak();
		leak_zeroed();
		grow();
		tidy();
	}
	return 0;
}
