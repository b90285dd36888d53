/*
 * A bound that is no constant is an expression, or refers to a variable that the compiler has made up:
 *
 *     gcc -O0     DW_AT_upper_bound   DW_OP_fbreg -72, DW_OP_deref
 *     gcc -O2     DW_AT_upper_bound   a variable without a name, with a location list
 *     clang       DW_AT_count         the variable __vla_expr0
 *
 * Only a location list says where it holds. Anything else is believed only in unoptimised code, at a line after the
 * declaration, which C lets no jump bypass.
 */
#include "dwarf/variables/array_length.h"

#include "dwarf/cfi.h"
#include "dwarf/code/frame.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/mistakes/plausible.h"

struct finder {
	struct arena *arena;
	const struct point *point;
	bool is_in_its_slot; /* the bound has been stored, and stays there */
};

static const struct location *at_point(const struct finder *finder, const struct location *location)
{
	const struct point *point = finder->point;
	return cfi_bind(finder->arena, location, frame_cfa_at(finder->arena, point->instance->routine, point->address));
}

/*
 * LLVM calls the count an unsigned long, and then gives it the place of the int or the char that it was widened from.
 * The bits above that are anything, so it is believed only at hits where every width gives the same.
 * Seen with clang 14: variable_length_arrays.c, lay, at -O2.
 */
static const struct expr *count_of_any_width(struct arena *arena, const struct location *location)
{
	const struct expr *count = location_read(arena, location, 32);
	return expr_choice(arena, expr_with(arena, OP_SHIFT_RIGHT, count, 8),
	                   expr_missing(arena, OPTIMIZED_OUT("the debug info does not say how wide its length is")),
	                   count);
}

static const struct expr *value_of_variable(const struct finder *finder, Dwarf_Die *die)
{
	const struct point *point = finder->point;
	struct routine *routine = point->instance->routine;
	const struct type *type = die_type(debug_info_of(routine->image), die);
	if (!die_is_variable(die) || !die_flag(die, DW_AT_artificial) || type->kind != TYPE_INTEGER)
		return NULL;
	struct stated_location stated =
		locate_stated(finder->arena, routine->image, routine, die, point->address, point->view);
	if (!stated.is_listed && !finder->is_in_its_slot && stated.location->kind != LOCATION_BYTES)
		return NULL;
	const struct location *location =
		location_if_plausible(finder->arena, point, die, &stated, at_point(finder, stated.location));
	if (!routine->unit->by_gcc && routine_is_optimised(routine) && !location_is_constant(location))
		return count_of_any_width(finder->arena, location);
	return object_integer(finder->arena, (struct object){ type, location, 0 });
}

/* It leaves the bound on the stack, where a location's expression leaves an address. */
static const struct expr *value_of_expression(const struct finder *finder, Dwarf_Attribute *attribute)
{
	struct routine *routine = finder->point->instance->routine;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;
	if (!finder->is_in_its_slot || dwarf_formblock(attribute, &block) != 0 ||
	    dwarf_getlocation(attribute, &ops, &count) != 0 || !count)
		return NULL;
	struct expression_context context = { .arena = finder->arena,
		                              .arch = routine->image->arch,
		                              .frame_base = { frame_base_at, routine, finder->point->address } };
	return location_address(finder->arena, at_point(finder, expression_locate(&context, attribute, ops, count)));
}

/* NULL if it is not sure. */
static const struct expr *length_of(const struct finder *finder, Dwarf_Die *subrange)
{
	Dwarf_Attribute attribute;
	Dwarf_Die variable;
	bool is_count = dwarf_attr(subrange, DW_AT_count, &attribute) != NULL;
	if (!is_count && !dwarf_attr(subrange, DW_AT_upper_bound, &attribute))
		return NULL;
	const struct expr *bound = dwarf_formref_die(&attribute, &variable) ? value_of_variable(finder, &variable)
	                                                                    : value_of_expression(finder, &attribute);
	if (!bound || bound->kind == EXPR_MISSING)
		return NULL;
	return expr_with(finder->arena, OP_ADD, bound, !is_count);
}

static bool has_open_bound(const struct type *type)
{
	while (type->kind == TYPE_ARRAY && type->has_count)
		type = type->target;
	return type->kind == TYPE_ARRAY;
}

/* The first subrange of the array that is the type of `owner`, beneath typedefs and qualifiers. */
static bool first_subrange(Dwarf_Die *owner, Dwarf_Die *array, Dwarf_Die *subrange)
{
	return die_reference(owner, DW_AT_type, array) && dwarf_peel_type(array, array) == 0 &&
	       dwarf_tag(array) == DW_TAG_array_type && dwarf_child(array, subrange) == 0;
}

/* An array's DIE has a subrange for each dimension, and its elements may be arrays again. */
static const struct type *with_lengths(const struct finder *finder, const struct type *type, Dwarf_Die array,
                                       Dwarf_Die subrange)
{
	struct type *sized = type_renamed(finder->arena, type, type->name);
	if (!type->has_count)
		sized->bound = length_of(finder, &subrange);
	Dwarf_Die outer = array;
	if (has_open_bound(type->target) &&
	    (dwarf_siblingof(&subrange, &subrange) == 0 || first_subrange(&outer, &array, &subrange)))
		sized->target = with_lengths(finder, type->target, array, subrange);
	return sized;
}

const struct type *type_with_lengths(struct arena *arena, const struct point *point, const struct variable *local,
                                     const struct type *type)
{
	struct routine *routine = point->instance->routine;
	Dwarf_Die die = local->die, array, subrange;
	if (!has_open_bound(type) || local->is_parameter || point->is_entry || !first_subrange(&die, &array, &subrange))
		return type;
	if (routine->unit->language != LANGUAGE_C && routine->unit->language != LANGUAGE_CXX)
		return type;
	bool is_declared = point->line > die_number(&die, DW_AT_decl_line, UINT64_MAX);
	struct finder finder = { arena, point, is_declared && !routine_is_optimised(routine) };
	return with_lengths(&finder, type, array, subrange);
}
