#include "base/search.h"
#include "unit.h"

UNIT_TEST(a_word_is_found_at_every_alignment_and_across_every_block_edge)
{
	enum { SIZE = (1 << 17) + 200 };
	AUTO_ARENA struct arena arena = { 0 };
	const size_t places[] = { 0, 5, 61, 126, (1 << 17) - 2, SIZE - 4 };
	const uint32_t word = 0x00a1b2c3;
	uint8_t *bytes = arena_alloc(&arena, SIZE);
	for (size_t i = 0; i < COUNT_OF(places); i++)
		memcpy(bytes + places[i], &word, sizeof(word));
	address_list words = { 0 };
	for (uint64_t count = 0; count < 12; count++) { /* few words and many take different ways */
		PUSH(&arena, &words, word + count);
		address_list found = search_words(&arena, (struct haystack){ bytes, SIZE }, &words);
		SORT(&found, compare_leading_u64);
		ck_assert_uint_eq(found.count, COUNT_OF(places));
		for (size_t i = 0; i < found.count; i++)
			ck_assert_uint_eq(found.items[i], places[i]);
	}
}

UNIT_TEST(a_match_is_found_once_wherever_it_lies_on_the_seam_between_threads)
{
	enum { SIZE = 64 << 20, LENGTH = 4 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE uint8_t *bytes = xalloc(SIZE);
	const uint32_t word = 0x61b2c3d4;
	address_list words = { 0 };
	PUSH(&arena, &words, word);
	/* The seams of two, three and four threads. */
	const size_t seams[] = { SIZE / 4, SIZE / 3, SIZE / 2, (size_t)SIZE / 3 * 2, (size_t)SIZE / 4 * 3 };
	for (size_t before = 0; before <= LENGTH; before++) {
		for (size_t i = 0; i < COUNT_OF(seams); i++) {
			memset(bytes + seams[i] - LENGTH, 0, (size_t)2 * LENGTH);
			memcpy(bytes + seams[i] - before, &word, LENGTH);
		}
		struct haystack haystack = { bytes, SIZE };
		address_list found[] = { search_words(&arena, haystack, &words),
			                 search_bytes(&arena, haystack, &word, LENGTH) };
		for (size_t way = 0; way < COUNT_OF(found); way++) {
			SORT(&found[way], compare_leading_u64);
			ck_assert_uint_eq(found[way].count, COUNT_OF(seams));
			for (size_t i = 0; i < COUNT_OF(seams); i++)
				ck_assert_uint_eq(found[way].items[i], seams[i] - before);
		}
	}
}
