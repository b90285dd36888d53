/* Small helpers that every layer uses. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* The struct of `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member) \
	((type *)((char *)(1 ? (pointer) : &((type *)NULL)->member) - offsetof(type, member)))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* These abort when memory runs out: no caller could do better. xalloc zeroes. */
void *xalloc(size_t size) __attribute__((returns_nonnull));
void *xresize(void *memory, size_t size) __attribute__((returns_nonnull));
char *xcopy(const char *text) __attribute__((returns_nonnull));
char *xprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

void free_pointer(void *address_of_pointer);
/* Closes *fd unless it is negative, keeps errno, and sets *fd to -1. */
void close_descriptor(int *fd);

/* qsort that accepts the NULL of an empty vector. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
/* In items sorted by a leading uint64_t, the number whose key is at most `key`. */
size_t count_up_to(const void *items, size_t count, size_t size, uint64_t key);
/* Orders items by a leading uint64_t. */
int compare_leading_u64(const void *left, const void *right);

uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t monotonic_ns(void);
uint64_t realtime_ns(void);

static inline int compare_u64(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static inline uint64_t rounded_up(uint64_t size, uint64_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	if (bits == 0 || bits >= 64)
		return (int64_t)value;
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return (int64_t)((low_bits(value, bits) ^ sign) - sign);
}

/* A little-endian number of up to eight bytes, at any alignment. */
static inline uint64_t read_number(const void *bytes, size_t size)
{
	uint64_t value = 0;
	if (size >= sizeof(value))
		memcpy(&value, bytes, sizeof(value));
	else
		memcpy(&value, bytes, size);
	return value;
}

/* Equal strings, or both NULL. */
static inline bool same_text(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) == 0 : left == right;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
