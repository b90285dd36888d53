#include "dwarf/points/bindings.h"

#include "dwarf/die.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/points/flow.h"
#include "dwarf/points/scope.h"
#include "dwarf/rows.h"

static size_t count_bound(struct arena *arena, const struct instance *instance, const variable_list *parameters,
                          uint64_t address)
{
	size_t count = 0;
	FOR_EACH(parameter, parameters) {
		struct stated_location stated = locate_stated(arena, instance->routine->image, instance->routine,
		                                              &parameter->die, address, VIEW_LAST);
		count += stated.is_listed && stated.location->kind != LOCATION_MISSING;
	}
	return count;
}

/*
 * At -O0, clang 19 starts a copy with the stores of its arguments, which are on the caller's line or on none.
 * scopes.c has such a copy, though gcc 12 and clang 14 do not show it.
 */
static void move_past_argument_stores(struct arena *arena, struct point *entry)
{
	struct routine *routine = entry->instance->routine;
	const struct code *code = routine_code(routine);
	struct source_position call = instance_called_from(entry->instance);
	for (const struct instruction *at = code_at(code, entry->address);
	     at && ranges_contain(&entry->instance->ranges, at->address); at = code_next(code, at)) {
		const struct row *row = routine_row_at(routine, at->address);
		bool is_body = row && row->position.line &&
		               (row->position.line != call.line || row->position.file != call.file);
		if (at->address != entry->address && is_body) {
			entry->address = at->address;
			point_bypass_jumps(arena, entry); /* the body starts with a loop */
		}
		if (is_body || at->flow == FLOW_BRANCH)
			return;
	}
}

/* Seen with clang 14: seed 5, clang-O2. */
static void move_past_scheduled(struct point *entry)
{
	enum { FARTHEST = 8 };
	AUTO_ARENA struct arena arena = { 0 };
	const struct code *code = routine_code(entry->instance->routine);
	variable_list parameters = instance_parameters(&arena, entry->instance);
	const struct instruction *at = code_at(code, entry->address);
	if (entry->bypasses.count || parameters.count < 2)
		return;
	for (int steps = 0; at && steps < FARTHEST; steps++) {
		size_t bound = count_bound(&arena, entry->instance, &parameters, at->address);
		/* One alone could be getting a new value. */
		if (bound > 1)
			entry->address = at->address;
		if (bound || at->flow != FLOW_NEXT || at->writes_memory ||
		    code_jumps_to(code, instruction_end(at)).count)
			return;
		at = code_next(code, at);
	}
}

void point_move_to_bindings(struct arena *arena, struct point *entry)
{
	if (routine_is_optimised(entry->instance->routine))
		move_past_scheduled(entry);
	else if (!entry->bypasses.count)
		move_past_argument_stores(arena, entry);
}
