#include "base/intervals.h"
#include "unit.h"

UNIT_TEST(an_interval_is_found_exactly_if_it_meets_the_question)
{
	for (uint64_t count = 0; count < 40; count++) {
		AUTO_ARENA struct arena arena = { 0 };
		struct intervals intervals = { 0 };
		for (uint64_t i = 0; i < count; i++)
			PUSH(&arena, &intervals.all,
			     { .first = i * 7 % 31, .last = i * 7 % 31 + i * i % 13, .value = i });
		intervals_sort(&intervals);
		for (uint64_t first = 0; first < 50; first++) {
			uint64_t last = first + count % 3;
			number_list found = { 0 };
			intervals_find(&arena, &intervals, first, last, &found);
			bool is_right = true;
			FOR_EACH(each, &intervals.all)
				is_right &= number_list_has(&found, each->value) ==
				            (each->first <= last && first <= each->last);
			ck_assert(is_right);
		}
	}
}
