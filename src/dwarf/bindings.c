#include "dwarf/bindings.h"

#include "dwarf/locate.h"
#include "dwarf/scope.h"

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

void point_move_to_bindings(struct point *entry)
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
