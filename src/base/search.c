#include "base/search.h"

#include <pthread.h>
#include <unistd.h>

/* glibc's memmem is several times slower than this on needles of a few bytes. */
typedef uint8_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t halves __attribute__((vector_size(16)));

enum { STRIDE = 4 * sizeof(lanes) };

static bool may_start_here(const uint8_t *bytes, const uint8_t *needle, size_t gap)
{
	halves any = { 0 };
	for (size_t at = 0; at < STRIDE; at += sizeof(lanes))
		any |= (halves)((*(const lanes *)(bytes + at) == needle[0]) &
		                (*(const lanes *)(bytes + at + gap) == needle[gap]));
	return any[0] | any[1];
}

static void add_matches(struct arena *arena, struct haystack haystack, const uint8_t *needle, size_t size,
                        address_list *found)
{
	if (size == 0 || haystack.size < size)
		return;
	size_t starts = haystack.size - size + 1, gap = size > 4 ? size - 1 : size > 1;
	for (size_t block = 0; block < starts; block += STRIDE) {
		if (block + STRIDE <= starts && !may_start_here(haystack.bytes + block, needle, gap))
			continue;
		for (size_t at = block; at < MIN(block + STRIDE, starts); at++)
			if (haystack.bytes[at] == needle[0] && memcmp(haystack.bytes + at, needle, size) == 0)
				PUSH(arena, found, at);
	}
}

address_list search_bytes(struct arena *arena, struct haystack haystack, const void *needle, size_t size)
{
	address_list found = { 0 };
	add_matches(arena, haystack, needle, size, &found);
	return found;
}

static address_list search_many_words(struct arena *arena, struct haystack haystack, const address_list *words)
{
	enum { FILTER_BITS = 16 };
	address_list found = { 0 }, sorted = *words;
	sorted.items = arena_copy(arena, words->items, words->count * sizeof(*words->items));
	SORT(&sorted, compare_leading_u64);
	bool *filter = ARENA_ARRAY(arena, bool, 1 << FILTER_BITS);
	FOR_EACH(word, words)
		filter[low_bits(*word, FILTER_BITS)] = true;
	for (size_t at = 0; at + 4 <= haystack.size; at++) {
		uint64_t word = read_number(haystack.bytes + at, 4);
		size_t count = filter[low_bits(word, FILTER_BITS)] ? COUNT_UP_TO(&sorted, word) : 0;
		if (count && sorted.items[count - 1] == word)
			PUSH(arena, &found, at);
	}
	return found;
}

static address_list search_part(struct arena *arena, struct haystack haystack, const address_list *words)
{
	enum { FEW = 8, CACHED = 1 << 17 };
	if (words->count > FEW)
		return search_many_words(arena, haystack, words);
	address_list found = { 0 };
	for (size_t start = 0; start < haystack.size; start += CACHED) {
		struct haystack part = { haystack.bytes + start, MIN(haystack.size - start, CACHED + 3) };
		size_t known = found.count;
		FOR_EACH(word, words)
			add_matches(arena, part, (const uint8_t *)word, 4, &found);
		while (known < found.count)
			found.items[known++] += start;
	}
	return found;
}

struct share {
	struct arena arena;
	struct haystack haystack;
	const address_list *words;
	address_list found;
	pthread_t thread;
	bool has_thread;
};

static void *search_share(void *context)
{
	struct share *share = context;
	share->found = search_part(&share->arena, share->haystack, share->words);
	return NULL;
}

/* Half the time goes into mapping the pages, which threads can do side by side. */
address_list search_words(struct arena *arena, struct haystack haystack, const address_list *words)
{
	enum { WORTH_A_THREAD = 16 << 20, MOST_THREADS = 4 };
	struct share shares[MOST_THREADS] = { 0 };
	address_list found = { 0 };
	if (!words->count || !haystack.size)
		return found;
	size_t count = 1, wanted = MIN(haystack.size / WORTH_A_THREAD + 1, MOST_THREADS);
	for (long cores = sysconf(_SC_NPROCESSORS_ONLN); count < wanted && (long)count < cores;)
		count++;
	size_t step = haystack.size / count + 1;
	for (size_t i = 0; i < count; i++) {
		shares[i] = (struct share){ .haystack = { haystack.bytes + i * step,
			                                  MIN(haystack.size - i * step, step + 3) },
			                    .words = words };
		shares[i].has_thread = i > 0 && pthread_create(&shares[i].thread, NULL, search_share, &shares[i]) == 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (shares[i].has_thread)
			pthread_join(shares[i].thread, NULL);
		else
			search_share(&shares[i]);
		FOR_EACH(offset, &shares[i].found)
			PUSH(arena, &found, *offset + i * step);
		arena_free(&shares[i].arena);
	}
	return found;
}
