#include "probe/places/events.h"

struct error *place_find_events(struct arena *arena, const struct place *place, struct image *kernel,
                                event_finder *finder, match_list *matches)
{
	if (!finder)
		return error_hint(error_usage("%s names an event, which exists already", place->text),
		                  "'probectl record' takes it as it is; a scope is written A::B, and a line FUNC:12");
	traced_event_list events;
	TRY(finder(arena, place->function, &events));
	*matches = (match_list){ 0 };
	FOR_EACH(event, &events) {
		struct routine *routine = ARENA_NEW(arena, struct routine);
		*routine = (struct routine){ .image = kernel, .entry = event->id, .self.routine = routine };
		struct point point = { .instance = &routine->self, .address = event->id, .is_entry = true };
		PUSH(arena, matches, { .point = point, .func = event->name, .event = event });
	}
	return NULL;
}
