/* A heap at one address in every build, so that what a program computes from its pointers is the same too. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HEAP_SIZE = 256 << 20, HEAP_HEADER = 16 };

static void *heap_resize(void *old, size_t size)
{
	static char *next;
	if (!next)
		next = mmap((void *)0x200000000000, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		            0);
	char *block = next + HEAP_HEADER;
	next = block + (size + HEAP_HEADER - 1) / HEAP_HEADER * HEAP_HEADER;
	memcpy(block - HEAP_HEADER, &size, sizeof(size));
	/* The two reference runs differ in this, which shows what was never set. */
	const char *fill = getenv("MALLOC_PERTURB_");
	memset(block, fill ? (int)strtol(fill, NULL, 10) : 0, size);
	if (old) {
		size_t kept;
		memcpy(&kept, (char *)old - HEAP_HEADER, sizeof(kept));
		memcpy(block, old, kept < size ? kept : size);
	}
	return block;
}
