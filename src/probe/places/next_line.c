/*
 * Debug info says where a function starts, but not where it ends. So a line is in the last function that starts above
 * it and has code below it:
 *
 *     10 int sum(void) {
 *     11     // a comment                    11 gives 15, past the lambda's code
 *     12     auto add = [](int n) {
 *     13         // another                  13 gives 14
 *     14         return n; };
 *     15     return add(1);
 *     16 }
 *     17                                     17 gives nothing, since sum has no code below it
 */
#include "probe/places/next_line.h"

#include "dwarf/points/point.h"
#include "dwarf/rows.h"
#include "dwarf/source_text.h"

/* gcc does not say where a lambda is declared. Seen with gcc 12 in test_places.py. */
static struct source_position start_of(const struct instance *copy)
{
	struct source_position declared = instance_declared(copy);
	if (declared.line || copy->parent)
		return declared;
	const struct routine_rows *rows = routine_rows(copy->routine);
	size_t first = COUNT_UP_TO(&rows->all, copy->routine->entry - 1);
	return first < rows->all.count ? rows->all.items[first].position : declared;
}

static uint64_t first_below(const struct line_set *set, const struct instance *copy, uint64_t line)
{
	AUTO_ARENA struct arena scratch = { 0 };
	number_list lines = { 0 };
	lines_with_points(&scratch, copy->routine, copy, set->file, &lines);
	SORT(&lines, compare_leading_u64);
	size_t above = COUNT_UP_TO(&lines, line);
	return above < lines.count ? lines.items[above] : 0;
}

uint64_t line_set_next_line(const struct line_set *set, uint64_t line)
{
	unsigned start = 0; /* of the innermost function so far */
	uint64_t next = 0;
	FOR_EACH(routine, &set->routines) {
		FOR_EACH(copy, &routine_with_instances(*routine)->instances) {
			struct source_position declared = start_of(*copy);
			if (declared.file != set->file || declared.line > line || declared.line < MAX(start, 1) ||
			    !line_set_has_copy(set, *copy))
				continue;
			uint64_t below = first_below(set, *copy, line);
			/* Only the source shows that the line is among a function's last, which have no code. */
			if (!below && source_body_end((*routine)->image, declared) < line)
				continue;
			if (declared.line > start || !next || (below && below < next))
				next = below;
			start = declared.line;
		}
	}
	return next;
}
