/* For a file whose uthash tables have keys of whole words, on the path that every hit takes: a much cheaper hash. */
#pragma once

#include <uthash.h>

#include "base/util.h"

static inline unsigned hash_words(const void *key, size_t size)
{
	uint64_t hash = 0;
	for (size_t at = 0; at < size; at += sizeof(hash)) {
		hash = (hash ^ read_number((const char *)key + at, sizeof(hash))) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return (unsigned)hash;
}

#undef HASH_FUNCTION
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_words(key, size))
