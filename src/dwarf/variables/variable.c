#include "dwarf/variables/variable.h"

#include "dwarf/cfi.h"
#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/go/variables.h"
#include "dwarf/locations/locate.h"
#include "dwarf/names/globals.h"
#include "dwarf/names/wrappers.h"
#include "dwarf/optimised.h"
#include "dwarf/points/marker.h"
#include "dwarf/rows.h"
#include "dwarf/rust/arguments.h"
#include "dwarf/rust/coroutines.h"
#include "dwarf/source_text.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/array_length.h"
#include "dwarf/variables/descriptors.h"
#include "dwarf/variables/global_variable.h"
#include "dwarf/variables/mistakes/moved_assignments.h"
#include "dwarf/variables/mistakes/plausible.h"
#include "dwarf/variables/parameter.h"
#include "dwarf/variables/static_storage.h"
#include "image/symbols.h"

static const struct expr *strip_entry(struct rewriter *rewriter, const struct expr *expr)
{
	return expr->kind == EXPR_ENTRY ? expr_rewrite(rewriter, expr->left) : NULL;
}

static bool is_static(const struct location *location)
{
	return location->kind == LOCATION_BYTES || (location->expr && !expr_contains(location->expr, EXPR_REGISTER));
}

/* A location for the function at large says nothing of when the variable gets its value. */
static bool is_unset(const struct point *point, const struct variable *variable, const struct stated_location *stated)
{
	Dwarf_Die die = variable->die;
	struct routine *routine = point->instance->routine;
	if (variable->is_parameter || !stated->exists || is_static(stated->location))
		return false;
	/* A line may start at the entry, after others that took no code. */
	if (point->is_entry)
		return (!stated->is_listed && stated->location->kind == LOCATION_MEMORY) ||
		       die_number(&die, DW_AT_decl_line, UINT64_MAX) >= point->line;
	if (stated->is_listed)
		return false;
	bool in_prologue = point->address >= routine->entry && point->address < frame_body(routine);
	return in_prologue ||
	       (point->line && !point->line_has_run && die_number(&die, DW_AT_decl_line, 0) == point->line);
}

static const struct location *locate_parameter(struct arena *arena, const struct point *point,
                                               const struct variable *parameter, const struct stated_location *stated,
                                               uint64_t *stored_at)
{
	struct routine *routine = point->instance->routine;
	if (point->instance->parent || routine->self.is_piece ||
	    (stated->is_listed && !(point->is_entry && point->address == routine->entry)))
		return NULL;
	struct entry_location entry = parameter_at_entry(arena, routine, parameter);
	if (point->is_entry && point->address == routine->entry) {
		*stored_at = routine_is_optimised(routine) ? 0 : entry.stored_at;
		return entry.location;
	}
	bool is_stored = point->address < routine->entry || point->address >= entry.stored_at;
	return is_stored ? NULL : location_at_entry(arena, entry.location);
}

/* Whether a statement that starts at this marker may give the variable another value. */
static bool may_assign(const struct point *point, const struct variable *variable, const struct row *marker)
{
	if (!marker->is_statement || marker_enters(marker, point->instance) ||
	    marker_owner(point->instance->routine, marker).instance != point->instance)
		return false;
	Dwarf_Die die = variable->die;
	if (marker->position.line <= die_number(&die, DW_AT_decl_line, 0) && !variable->is_parameter)
		return true;
	/* A macro may hide an assignment, and need not look like one. */
	const char *text = source_line(point->instance->routine->image, marker->position.file, marker->position.line);
	if (text && (point->is_entry ? source_has_macro_call(text) : strchr(text, '(') != NULL))
		return true;
	return source_assignments(point->instance, variable->name, marker->position.line, marker->position.line);
}

/*
 * gcc may give a location only from a later view of the address, as for an inlined copy's parameters.
 * Seen with gcc 12: the lines of cxx_lambdas.cc, at -O2.
 */
static struct stated_location stated_at_point(struct arena *arena, const struct point *point,
                                              const struct variable *variable)
{
	struct routine *routine = point->instance->routine;
	Dwarf_Die die = variable->die;
	struct stated_location stated =
				       locate_stated(arena, routine->image, routine, &die, point->address, point->view),
			       later = stated;
	const struct row *last =
		point->view != VIEW_LAST && stated.is_listed ? routine_row_at(routine, point->address) : NULL;
	if (!last || last->address != point->address || (point->is_entry && !point->instance->parent))
		return stated;
	for (unsigned view = point->view; view <= last->view && later.location->kind == LOCATION_MISSING; view++) {
		if (may_assign(point, variable, last - last->view + view))
			return stated;
		later = locate_stated(arena, routine->image, routine, &die, point->address, view + 1);
	}
	return later.location->kind == LOCATION_MISSING ? stated : later;
}

static const struct location *locate(struct arena *arena, const struct point *point, const struct variable *variable,
                                     uint64_t *stored_at)
{
	struct routine *routine = point->instance->routine;
	Dwarf_Die die = variable->die;
	struct stated_location stated = stated_at_point(arena, point, variable);
	if (variable->is_ambiguous)
		return location_missing(arena, OPTIMIZED_OUT("two variables of this name could be meant here"));
	bool is_the_only_static = !variable->has_namesake && stated.location->kind == LOCATION_MEMORY &&
	                          !stated.is_listed && is_static(stated.location);
	if (!variable->is_visible && !is_the_only_static)
		return location_missing(arena, OPTIMIZED_OUT("it is not in scope here"));
	if (point->instance_unsure && (stated.is_listed || !is_static(stated.location) || variable->is_concrete))
		return location_missing(arena, OPTIMIZED_OUT("the debug info does not say which inlined copy this is"));
	if (!point->instance->parent && same_text(variable->name, "this") && routine_is_thunk(routine))
		return location_missing(arena, UNREACHABLE("a thunk has only a pointer to a base class"));
	if (is_unset(point, variable, &stated))
		return location_missing(arena, OPTIMIZED_OUT("it is not set yet"));
	if (rust_slot_may_hold_address(routine, stated.location, &die))
		return location_missing(arena,
		                        OPTIMIZED_OUT("the debug info may give its address's place for its own"));
	uint64_t size =
		routine->unit->language == LANGUAGE_RUST ? type_size(die_type(debug_info_of(routine->image), &die)) : 0;
	if (!variable->is_parameter && !stated.is_listed && rust_is_from_earlier_poll(point, stated.location, size))
		return location_missing(arena, OPTIMIZED_OUT("the future does not keep it across an await"));
	if (variable->is_parameter && point->is_entry && point->instance->parent && stated.exists &&
	    parameter_is_assigned_early(point, &die, stated.location))
		return location_missing(arena,
		                        OPTIMIZED_OUT("the debug info has only the value that it is given later"));
	if (variable->is_parameter && argument_may_be_unfilled(arena, point, &die, &stated))
		return location_missing(arena, OPTIMIZED_OUT("it is never read, so callers need not fill it"));
	if (variable->is_parameter && !point->instance->parent && !point->is_entry &&
	    parameter_is_misplaced(arena, routine, variable, stated.location))
		return location_missing(arena, CONTRADICTED);
	const struct location *early =
		variable->is_parameter ? locate_parameter(arena, point, variable, &stated, stored_at) : NULL;
	if (early)
		return early;
	const struct location *bound = cfi_bind(arena, stated.location, frame_cfa_at(arena, routine, point->address));
	return static_storage_of(arena, routine->image, &die,
	                         location_if_plausible(arena, point, &die, &stated, bound));
}

struct object variable_object(struct arena *arena, const struct point *point, const struct variable *variable,
                              uint64_t *stored_at)
{
	struct routine *routine = point->instance->routine;
	Dwarf_Die die = variable->die;
	*stored_at = 0;
	if (routine_is_go(routine))
		return go_variable_object(arena, point, variable);
	struct object global = { 0 };
	bool is_global = false;
	if (variable->is_extern)
		error_free(global_object(arena, point, variable->name, NULL, &global, &is_global));
	if (is_global && global.type)
		return global;
	const struct location *location = locate(arena, point, variable, stored_at);
	if (point->is_entry && point->address == routine->entry && !point->instance->parent)
		location = location_rewrite(&(struct rewriter){ arena, strip_entry }, location);
	const struct type *type = die_type(debug_info_of(routine->image), &die);
	struct object object = { type_with_lengths(arena, point, variable, type), location, 0 };
	return described_object(arena, routine->image, point, &die, object);
}

/*
 * DW_AT_static_link gives the frame base of the enclosing call, which for gcc is its CFA.
 * Seen with gcc 12: scopes.c, at -O0.
 */
static const struct expr *enclosing_cfa(struct arena *arena, const struct point *point, Dwarf_Die *owner)
{
	struct routine *routine = point->instance->routine;
	AUTO_ARENA struct arena scratch = { 0 };
	die_list scopes = die_scopes(&scratch, debug_info_of(routine->image), &routine->self.die);
	while (scopes.count && dwarf_tag(&scopes.items[scopes.count - 1]) == DW_TAG_lexical_block)
		scopes.count--;
	Dwarf_Attribute link;
	Dwarf_Op *ops;
	size_t count;
	if (!scopes.count || scopes.items[scopes.count - 1].addr != owner->addr || !routine->unit->by_gcc ||
	    routine_is_optimised(routine) || point->address < frame_body(routine) ||
	    dwarf_getlocation(dwarf_attr(&routine->self.die, DW_AT_static_link, &link), &ops, &count) != 0)
		return NULL;
	struct expression_context context = { .arena = arena,
		                              .arch = routine->image->arch,
		                              .frame_base = { frame_base_at, routine, point->address } };
	const struct location *base = expression_locate(&context, &link, ops, count);
	return location_address(arena, cfi_bind(arena, base, frame_cfa_at(arena, routine, point->address)));
}

bool enclosing_variable_object(struct arena *arena, const struct point *point, const char *name, struct object *object)
{
	struct routine *routine = point->instance->routine;
	struct variable variable;
	Dwarf_Die owner;
	if (!scope_find_enclosing(point->instance, name, &variable, &owner))
		return false;
	struct routine *outer = routine_of_die(routine->unit, &owner);
	struct stated_location stated =
		locate_stated(arena, routine->image, outer, &variable.die, outer ? frame_body(outer) : 0, VIEW_LAST);
	const struct expr *cfa = enclosing_cfa(arena, point, &owner);
	const struct location *location =
		location_missing(arena, UNREACHABLE("it is in the frame of the enclosing function"));
	if (!stated.is_listed && is_static(stated.location))
		location = static_storage_of(arena, routine->image, &variable.die, stated.location);
	else if (cfa && !stated.is_listed && registers_are_empty(location_registers(stated.location)))
		location = cfi_bind(arena, stated.location, cfa);
	*object = (struct object){ die_type(debug_info_of(routine->image), &variable.die), location, 0 };
	return true;
}
