/* Writes its globals in known ways. With "wait", it serves commands from standard input instead. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))

enum state { IDLE, BUSY, DONE };

struct {
	char tag;
	short small;
	enum state state;
	long dirty;
	unsigned kind : 3, level : 4;
	double ratio;
	int slots[4];
} volatile server = { .dirty = 5 };

const char *volatile name;
volatile long guarded, never;
struct node {
	int value;
} *volatile head;
__thread int own;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static OPAQUE void add(long amount)
{
	server.dirty += amount; /* in add */
}

static inline __attribute__((always_inline)) void clear(void)
{
	server.dirty = 0; /* in clear */
}

static OPAQUE void save(void)
{
	clear();
	server.state = DONE;
	server.small = -3;
	server.kind = 5;
	server.level = 9;
	server.ratio = 0.25;
	server.slots[1] = 1;
	server.slots[2] = 7;
	name = "text";
	optind = 42;
}

static void *count(void *turns)
{
	for (long i = 0; i < (long)turns; i++) {
		pthread_mutex_lock(&lock);
		guarded++;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void count_in_threads(long turns)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, count, (void *)turns);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static pthread_barrier_t loaded;
static void (*bump)(void);

static void *bump_once_loaded(void *unused)
{
	pthread_barrier_wait(&loaded);
	bump();
	return unused;
}

static void load(const char *path)
{
	pthread_t earlier;
	pthread_barrier_init(&loaded, NULL, 2);
	pthread_create(&earlier, NULL, bump_once_loaded, NULL);
	bump = (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "bump");
	pthread_barrier_wait(&loaded);
	pthread_join(earlier, NULL);
}

/* Every other time, something else takes the variable's address and is written to. */
static void reload(const char *path)
{
	uintptr_t page_size = (uintptr_t)getpagesize();
	for (int i = 0; i < 6; i++) {
		void *library = dlopen(path, RTLD_NOW);
		int *bumps = dlsym(library, "bumps");
		dlclose(library);
		void *page = (void *)((uintptr_t)bumps & -page_size);
		if (i % 2 && mmap(page, page_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page)
			*bumps = 1;
	}
}

static void *serve(void *unused)
{
	for (char line[32]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		add(strtol(line, NULL, 10));
		if (bump)
			bump();
		printf("%ld\n", server.dirty);
	}
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;
	if (strcmp(mode, "wait") == 0) {
		if (argc > 2)
			load(argv[2]);
		pthread_create(&thread, NULL, serve, NULL);
		return pthread_join(thread, NULL);
	}
	if (strcmp(mode, "threads") == 0) {
		count_in_threads(100);
	} else if (strcmp(mode, "load") == 0) {
		load(argv[2]);
	} else if (strcmp(mode, "reload") == 0) {
		reload(argv[2]);
	} else if (strcmp(mode, "family") == 0) {
		add(1);
		if (fork() == 0) {
			add(10);
			execl(argv[0], argv[0], "once", NULL);
		}
		wait(NULL);
		add(100);
	} else if (strcmp(mode, "vfork") == 0) {
		if (getchar() != EOF && vfork() == 0) {
			serve(NULL); // NOLINT(clang-analyzer-unix.Vfork): a write in the borrowed memory is the test
			_exit(0);
		}
	} else if (strcmp(mode, "once") == 0) {
		add(1000);
	} else {
		add(2);
		add(3);
		save();
	}
	printf("%ld %ld\n", server.dirty, guarded + own);
	return 0;
}
