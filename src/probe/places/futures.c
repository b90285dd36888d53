#include "probe/places/futures.h"

#include "base/notebook.h"
#include "dwarf/futures/future.h"
#include "dwarf/names/folding.h"
#include "dwarf/names/polls.h"
#include "probe/places/advice.h"
#include "probe/places/place_lines.h"

/* What became of the poll functions of one async fn. */
struct polls {
	bool is_followed;
	const struct routine *host; /* of one that is not; or NULL */
};

static bool add_match(struct arena *arena, const struct place *place, const struct function_copy *copy,
                      match_list *matches)
{
	point_list points = { 0 };
	if (!copy->instance->parent)
		points_at_entry(arena, copy->instance, &points);
	const struct future *future = points.count == 1 ? future_at(arena, &points.items[0]) : NULL;
	if (!future)
		return false;
	PUSH(arena, matches, { points.items[0], .func = copy->name, .future = future });
	const char *twin = copy->folded_with ? copy->folded_with : routine_folded_with(copy->instance->routine);
	if (twin)
		note_folded(arena, place, copy->instance->routine, twin);
	return true;
}

static void note_unfollowed(struct arena *arena, const struct place *place, const struct function_copy *copy,
                            const struct polls *polls)
{
	const struct notes *notes = copy->instance->routine->image->set->notes;
	const char *advice = polls->host ? advice_to_rebuild(arena, polls->host, REBUILD_LESS_OPTIMISED) : "";
	if (polls->is_followed && polls->host)
		note_about(
			notes, NOTE_FOR_RECORDING, copy->name,
			": this async fn's body is also inlined where it is awaited, and futures that are polled there "
			"are not seen; time a caller%s",
			advice);
	else if (polls->host)
		note_about(notes, NOTE_FOR_RECORDING, copy->name,
		           ": this async fn's body is inlined or optimised, so its futures cannot be followed, and at "
		           "most their making is timed; time a caller%s",
		           advice);
	else if (!polls->is_followed)
		note_about(notes, NOTE_FOR_RECORDING, copy->name,
		           ": an async fn returns as soon as it has made its future%s",
		           place->kind == PLACE_CALL ? ", and no code that polls this one's was found"
		                                     : "; to follow that up to Ready, record FUNC()");
}

static struct polls *polls_of(struct arena *arena, struct map *by_name, const struct function_copy *copy)
{
	return MAP_ENTER(arena, by_name, TEXT_KEY(copy->name), struct polls);
}

static bool is_replaced(struct arena *arena, struct map *by_name, const struct function_copy *copy)
{
	return copy->is_poll || (instance_makes_future(copy->instance) && polls_of(arena, by_name, copy)->is_followed);
}

struct error *futures_take(struct arena *arena, const struct place *place, copy_list *copies, match_list *matches)
{
	struct map by_name = { 0 };
	const struct function_copy first = copies->items[0];
	FOR_EACH(copy, copies) {
		if (!copy->is_poll)
			continue;
		if (add_match(arena, place, copy, matches))
			polls_of(arena, &by_name, copy)->is_followed = true;
		else
			polls_of(arena, &by_name, copy)->host = copy->instance->routine;
	}
	FOR_EACH(copy, copies)
		if (copy->is_poll || instance_makes_future(copy->instance))
			note_unfollowed(arena, place, copy, polls_of(arena, &by_name, copy));
	KEEP_IF(copy, copies, !is_replaced(arena, &by_name, copy));
	if (copies->count || matches->count)
		return NULL;
	return error_hint(
		error_new("the async fn %s is inlined or optimised so that its futures cannot be followed", first.name),
		"time a caller%s", advice_to_rebuild(arena, first.instance->routine, REBUILD_LESS_OPTIMISED));
}
