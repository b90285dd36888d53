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
