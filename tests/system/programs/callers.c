/* Reaches leaf() by the way that its argument names. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "fixture.h"

OPAQUE void leaf(void)
{
	sink = 1;
}

INLINE int difference(int left, int right)
{
	leaf();
	return left - right;
}

static int compare(const void *left, const void *right)
{
	return difference(*(const int *)left, *(const int *)right);
}

OPAQUE void sort(void)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2, 7, 4 };
	qsort(numbers, 8, sizeof(int), compare);
	sink = numbers[0];
}

OPAQUE void descend(int depth)
{
	char room[1000];
	KEEP(room);
	depth ? descend(depth - 1) : leaf();
	KEEP(room);
}

static void on_signal(int number)
{
	leaf();
	sink = number;
}

static void call_from_anonymous_code(void)
{
#ifdef __aarch64__
	/* str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret */
	static const unsigned code[] = { 0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0 };
#else
	/* push %rax; call *%rdi; pop %rax; ret */
	static const unsigned char code[] = { 0x50, 0xff, 0xd7, 0x58, 0xc3 };
#endif
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	mprotect(page, sizeof(code), PROT_READ | PROT_EXEC);
	((void (*)(void (*)(void)))page)(leaf);
}

OPAQUE void spin(void)
{
	for (int i = 0; i < 100000; i++)
		sink = i;
}

OPAQUE void ask_time(void)
{
	struct timespec now;
	for (int i = 0; i < 3000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	signal(SIGUSR1, on_signal);
	if (!strcmp(way, "qsort"))
		sort();
	if (!strcmp(way, "deep"))
		descend(30);
	if (!strcmp(way, "signal"))
		raise(SIGUSR1);
	if (!strcmp(way, "anonymous"))
		call_from_anonymous_code();
	while (!strcmp(way, "spin") && clock() < CLOCKS_PER_SEC / 2) {
		spin();
		ask_time();
	}
	if (!strcmp(way, "spin"))
		leaf();
	return 0;
}
