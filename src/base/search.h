/* Finding short needles in hundreds of megabytes. Both return every offset, in no particular order. */
#pragma once

#include "base/arena.h"

struct haystack {
	const uint8_t *bytes;
	size_t size;
};

address_list search_bytes(struct arena *arena, struct haystack haystack, const void *needle, size_t size);
/* Any of these 32-bit numbers, at any alignment. */
address_list search_words(struct arena *arena, struct haystack haystack, const address_list *words);
