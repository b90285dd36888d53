/* Starts threads and children and loads a library, all at once, until standard input ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static volatile int is_over, failures;

OPAQUE void *step(void *value)
{
	KEEP(value);
	return value;
}

static void *make_threads(void *unused)
{
	for (pthread_t thread; !is_over; pthread_join(thread, NULL))
		pthread_create(&thread, NULL, step, NULL);
	return unused;
}

static void *make_children(void *shares_memory)
{
	for (int status; !is_over;) {
		// NOLINTBEGIN(clang-analyzer-unix.Vfork): a hit in the borrowed memory is the test
		pid_t child = shares_memory ? vfork() : fork();
		if (child == 0)
			_exit(step(NULL) != NULL);
		// NOLINTEND(clang-analyzer-unix.Vfork)
		failures += waitpid(child, &status, 0) != child || status != 0;
	}
	return NULL;
}

static void *load_libraries(void *unused)
{
	while (!is_over) {
		void *plugin = dlopen("./plugin.so", RTLD_NOW);
		((void (*)(int))dlsym(plugin, "bump"))(1);
		dlclose(plugin);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[4];
	char byte;
	pthread_create(&threads[0], NULL, make_threads, NULL);
	pthread_create(&threads[1], NULL, make_children, NULL);
	pthread_create(&threads[2], NULL, make_children, &byte);
	pthread_create(&threads[3], NULL, load_libraries, NULL);
	printf("ready %d\n", getpid());
	fflush(stdout);
	is_over = read(0, &byte, 1) >= 0;
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	printf("%d wrong\n", failures);
	return 0;
}
