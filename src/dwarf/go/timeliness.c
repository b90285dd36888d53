/*
 * Go's location lists follow values, and not assignments: a variable is said to be wherever any of its values is, from
 * when that is computed until it is overwritten. For one that is assigned several times, that is often the wrong one:
 *
 *     5  for ; this < last; this++ {      the list stays with the spill slot of `this` from before the loop
 *     6      sink(this)
 *     7      width = next                 `width` is said to be `next` as soon as that is computed
 *
 * So such a variable is believed only where code and source agree: the instructions that may have computed the value
 * (origins.c) are on just those lines whose assignments can reach the point (assignments.c).
 *
 * Seen with Go 1.19 to 1.26: go_locals.go, restart; and test_go_values.py.
 */
#include "dwarf/go/timeliness.h"

#include "dwarf/go/assignments.h"
#include "dwarf/go/origins.h"
#include "dwarf/rows.h"

struct check {
	struct arena *arena;
	const struct point *point;
	const struct variable *variable;
	struct go_assignments assignments;
};

static bool loads_constant(const struct instruction *at)
{
	return at->flow == FLOW_NEXT && !at->reads_memory && registers_are_empty(at->reads);
}

/* An inlined copy's parameter is computed before the copy; and one constant serves every line that needs it. */
static unsigned assigning_line(const struct check *check, const struct instruction *origin)
{
	const struct instance *instance = check->point->instance;
	if (!origin)
		return check->variable->is_parameter ? check->assignments.declared : 0;
	unsigned line = instance_own_line_at(instance, origin->address);
	if (number_list_has(&check->assignments.reaching, line))
		return line;
	return (check->variable->is_parameter ? !line : loads_constant(origin)) ? check->assignments.declared : line;
}

static bool has_origins_on(const struct check *check, const struct go_origins *origins, uint64_t line, bool needs_two)
{
	const struct go_origin *first = NULL;
	FOR_EACH(origin, &origins->all) {
		if (assigning_line(check, origin->instruction) != line)
			continue;
		first = first ? first : origin;
		if (!needs_two || first->instruction != origin->instruction)
			return true;
	}
	return false;
}

static bool has_expected_origins(const struct check *check, const struct location *place)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const struct go_assignments *assignments = &check->assignments;
	struct go_origins origins = go_origins_of(&scratch, check->point, place, &assignments->certain);
	if (origins.is_lost || assignments->is_stepped_here)
		return false;
	FOR_EACH(origin, &origins.all) {
		unsigned line = assigning_line(check, origin->instruction);
		bool is_overtaken = origin->passed_line && origin->passed_line != line;
		if (is_overtaken || !number_list_has(&assignments->reaching, line))
			return false;
	}
	FOR_EACH(line, &assignments->reaching)
		if (!has_origins_on(check, &origins, *line, number_list_has(&assignments->twice, *line)))
			return false;
	return true;
}

/*
 * Once a value is no longer needed its slot is given to another, and the list may not end there.
 * Seen with Go 1.19 and 1.26: `dot` in text/template.(*state).evalField.
 */
static bool is_replaced(const struct check *check, const struct location *place)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct go_origins origins = go_origins_of(&scratch, check->point, place, &(number_list){ 0 });
	FOR_EACH(origin, &origins.all)
		if (assigning_line(check, origin->instruction) > check->assignments.declaration_end)
			return true;
	return false;
}

static const struct location *timely_part(const struct check *check, const struct location *location)
{
	piece_list pieces = { 0 };
	FOR_EACH(piece, &location->pieces)
		PUSH(check->arena, &pieces, { piece->bits, timely_part(check, piece->location) });
	if (pieces.count)
		return location_pieces(check->arena, pieces);
	if (location->kind == LOCATION_MISSING ||
	    (check->assignments.is_reassigned ? has_expected_origins(check, location) : !is_replaced(check, location)))
		return location;
	return location_missing(check->arena,
	                        OPTIMIZED_OUT("Go's debug info may give an earlier or a later value of it"));
}

const struct location *go_location_unless_stale(struct arena *arena, const struct point *point,
                                                const struct variable *variable, const struct type *type,
                                                const struct location *location)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct check check = { .arena = arena, .point = point, .variable = variable };
	if (location->kind == LOCATION_MISSING || variable->is_on_heap)
		return location;
	if (!go_assignments_at(&scratch, point, variable, type, &check.assignments))
		return location_missing(arena,
		                        OPTIMIZED_OUT("Go's debug info may give an old value of it, and the source "
		                                      "that would tell is not at hand"));
	return timely_part(&check, location);
}
