#include "base/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void *present(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

void *xalloc(size_t size)
{
	return present(calloc(1, size ? size : 1));
}

void *xresize(void *memory, size_t size)
{
	return present(realloc(memory, size ? size : 1));
}

char *xcopy(const char *text)
{
	return present(strdup(text));
}

char *xprintf(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return present(length < 0 ? NULL : text);
}

void free_pointer(void *address_of_pointer)
{
	free(*(void **)address_of_pointer);
}

void close_descriptor(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

size_t count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (*(const uint64_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int compare_leading_u64(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* FNV-1a. Shortened event names end in it, so it must never change. */
uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t realtime_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}
