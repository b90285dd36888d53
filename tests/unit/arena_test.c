#include "base/arena.h"
#include "unit.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

UNIT_TEST(objects_in_an_arena_are_whole_and_under_the_sanitizer_lie_apart)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *first = arena_strdup(&arena, "fifteen letters"), *second = arena_strdup(&arena, "next");
	ck_assert_str_eq(first, "fifteen letters");
	ck_assert_str_eq(second, "next");
#ifdef __SANITIZE_ADDRESS__
	ck_assert(!__asan_address_is_poisoned(first + 15) && __asan_address_is_poisoned(first + 16));
	ck_assert(__asan_address_is_poisoned(second + 5));
	arena_reset(&arena);
	ck_assert(__asan_address_is_poisoned(first));
#endif
}
