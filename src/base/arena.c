#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

/* To AddressSanitizer a block is one object. So under it, all that is not handed out is poisoned, and objects lie
 * apart. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GAP = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)0)
enum { GAP = 0 };
#endif

enum { FIRST_BLOCK_SIZE = 4096, LARGEST_BLOCK_SIZE = 1 << 20 };

struct arena_block {
	struct arena_block *older;
	size_t size;
	alignas(max_align_t) char bytes[];
};

__attribute__((noinline)) static void add_block(struct arena *arena, size_t needed)
{
	size_t size = arena->blocks ? MIN(arena->blocks->size * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
	size = MAX(size, needed);
	struct arena_block *block = xresize(NULL, sizeof(*block) + size);
	block->older = arena->blocks;
	block->size = size;
	*arena = (struct arena){ block, block->bytes, block->bytes + size };
	ASAN_POISON_MEMORY_REGION(block->bytes, size);
}

static inline void *take(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		abort();
	size_t room = (size + GAP + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!arena->blocks || room > (size_t)(arena->end - arena->next))
		add_block(arena, room);
	char *bytes = arena->next;
	arena->next += room;
	ASAN_UNPOISON_MEMORY_REGION(bytes, size);
	return bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = take(arena, size);
	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	length = strnlen(text, length);
	char *copy = memcpy(take(arena, length + 1), text, length);
	copy[length] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	char *text = take(arena, size);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *older = block->older;
		free(block);
		block = older;
	}
}

void arena_reset(struct arena *arena)
{
	if (!arena->blocks)
		return;
	free_blocks(arena->blocks->older);
	arena->blocks->older = NULL;
	arena->next = arena->blocks->bytes;
	ASAN_POISON_MEMORY_REGION(arena->next, arena->blocks->size);
}

void arena_free(struct arena *arena)
{
	free_blocks(arena->blocks);
	*arena = (struct arena){ 0 };
}

void *arena_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
{
	size_t used = *capacity * item_size;
	*capacity = *capacity ? *capacity * 2 : 4;
	void *grown = take(arena, *capacity * item_size);
	return used ? memcpy(grown, items, used) : grown;
}

bool string_list_has(const string_list *list, const char *text)
{
	FOR_EACH(item, list)
		if (same_text(*item, text))
			return true;
	return false;
}

bool number_list_has(const number_list *list, uint64_t number)
{
	FOR_EACH(item, list)
		if (*item == number)
			return true;
	return false;
}
