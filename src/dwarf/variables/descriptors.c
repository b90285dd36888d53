/*
 * The location of an allocatable, pointer or assumed-shape array is that of its descriptor. Its type has expressions
 * that find the rest from there:
 *
 *     DW_TAG_array_type       DW_AT_data_location    DW_OP_push_object_address, DW_OP_deref
 *                             DW_AT_allocated        the same, DW_OP_lit0, DW_OP_ne
 *       DW_TAG_subrange_type  DW_AT_upper_bound      DW_OP_push_object_address, DW_OP_plus_uconst 56, DW_OP_deref
 *                             DW_AT_byte_stride      ...
 *
 * That becomes a plain array with a length. A plain array has no gaps and a first index that is fixed, so it is marked
 * at each hit where a stride or a lower bound says otherwise. A dummy argument such as a(n) has no descriptor, and its
 * bounds are variables of the compiler's.
 */
#include "dwarf/variables/descriptors.h"

#include "dwarf/code/frame.h"
#include "dwarf/code/unwritten.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/types/types.h"
#include "dwarf/variables/variable.h"
#include "value/language/shorthand.h"

struct describer {
	struct arena *arena;
	struct image *image;
	const struct point *point;
	const struct expr *descriptor;
};

static const struct expr *unknown_bound(struct arena *arena)
{
	return expr_missing(arena, OPTIMIZED_OUT("its bounds are not known here"));
}

/* The code at the start of the subroutine computes it. */
static const struct expr *value_of_variable(const struct describer *describer, Dwarf_Die *die)
{
	const struct point *point = describer->point;
	if (!point || !die_is_variable(die))
		return unknown_bound(describer->arena);
	struct routine *routine = point->instance->routine;
	struct variable variable = variable_of_die(die, true);
	struct stated_location stated =
		locate_stated(describer->arena, describer->image, routine, die, point->address, point->view);
	int64_t offset;
	if (!variable.is_parameter && !stated.is_listed && frame_offset_of(stated.location, &offset) &&
	    slot_may_be_unwritten(routine, point->address, offset, 1))
		return unknown_bound(describer->arena);
	uint64_t stored_at;
	struct object object = variable_object(describer->arena, point, &variable, &stored_at);
	return object.type->kind == TYPE_INTEGER ? object_integer(describer->arena, object)
	                                         : unknown_bound(describer->arena);
}

/* NULL if the DIE lacks the attribute. */
static const struct expr *value_of(const struct describer *describer, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die variable;
	Dwarf_Op *ops;
	size_t count;
	uint64_t constant;
	if (!dwarf_attr(die, name, &attribute))
		return NULL;
	if (attribute_constant(&attribute, &constant))
		return expr_constant(describer->arena, constant);
	if (dwarf_formref_die(&attribute, &variable))
		return value_of_variable(describer, &variable);
	if (!attribute_expression(&attribute, &ops, &count) || !count || !describer->descriptor)
		return unknown_bound(describer->arena);
	struct expression_context context = { .arena = describer->arena,
		                              .arch = describer->image->arch,
		                              .object_address = describer->descriptor };
	return location_address(describer->arena, expression_locate(&context, &attribute, ops, count));
}

/* What the dimensions so far, from the innermost, come to. */
struct extent {
	const struct type *type;
	const struct expr *size, *address;
};

static void add_dimension(const struct describer *describer, Dwarf_Die *subrange, struct extent *extent)
{
	struct arena *arena = describer->arena;
	const struct expr *lower = value_of(describer, subrange, DW_AT_lower_bound);
	const struct expr *upper = value_of(describer, subrange, DW_AT_upper_bound);
	const struct expr *stride = value_of(describer, subrange, DW_AT_byte_stride);
	const struct expr *first = lower && lower->kind == EXPR_CONSTANT ? lower : expr_constant(arena, 1);
	const struct expr *length = upper ? expr_with(arena, OP_ADD, expr_binary(arena, OP_SUBTRACT, upper, first), 1)
	                                  : unknown_bound(arena);
	const struct expr *zero = expr_constant(arena, 0);
	length = expr_eager_choice(arena, expr_binary(arena, OP_LESS, length, zero), zero, length);
	if (lower && lower != first)
		extent->address = expr_unless(arena, extent->address, differs(arena, lower, first),
		                              UNREACHABLE("its descriptor has a lower bound other than 1"));
	if (stride)
		extent->address = expr_unless(arena, extent->address, differs(arena, stride, extent->size),
		                              UNREACHABLE("its elements do not lie side by side"));
	struct type *array = type_array(arena, extent->type, false, 0);
	array->first_index = (int64_t)first->number;
	array->length = length;
	extent->type = array;
	extent->size = expr_binary(arena, OP_MULTIPLY, extent->size, length);
}

static bool has_only_known_dimensions(Dwarf_Die *array)
{
	FOR_EACH_CHILD(child, array)
		if (dwarf_tag(&child) != DW_TAG_subrange_type || dwarf_hasattr(&child, DW_AT_count) ||
		    dwarf_hasattr(&child, DW_AT_bit_stride))
			return false;
	return dwarf_haschildren(array) && !dwarf_hasattr(array, DW_AT_rank) &&
	       !dwarf_hasattr(array, DW_AT_byte_stride) && !dwarf_hasattr(array, DW_AT_bit_stride) &&
	       die_number(array, DW_AT_ordering, DW_ORD_col_major) == DW_ORD_col_major;
}

static struct object described_array(struct describer *describer, Dwarf_Die *array, struct object object)
{
	static const unsigned conditions[] = { DW_AT_allocated, DW_AT_associated };
	struct arena *arena = describer->arena;
	struct extent extent = { die_type(debug_info_of(describer->image), array), NULL,
		                 location_address(arena, object.location) };
	bool has_descriptor = dwarf_hasattr(array, DW_AT_data_location);
	if (!has_only_known_dimensions(array) || !type_size(extent.type))
		return object;
	extent.size = expr_constant(arena, type_size(extent.type));
	/* gcc drops the stores to a descriptor that no code reads. Seen with gfortran 12, at -O2. */
	if (has_descriptor && describer->point && routine_is_optimised(describer->point->instance->routine))
		return object_unknown(arena, object.type, OPTIMIZED_OUT("its descriptor may not be filled in"));
	if (has_descriptor) {
		describer->descriptor = extent.address;
		extent.address = value_of(describer, array, DW_AT_data_location);
	}
	FOR_EACH_CHILD(subrange, array)
		add_dimension(describer, &subrange, &extent);
	if (!has_descriptor && extent.size->kind == EXPR_MISSING)
		return object; /* which can still be indexed */
	/* The bounds of one that is not allocated are anything. */
	struct type *whole = type_renamed(arena, extent.type, extent.type->name);
	for (size_t i = 0; i < COUNT_OF(conditions); i++) {
		const struct expr *holds = value_of(describer, array, conditions[i]);
		if (holds) {
			const struct reason *reason =
				STATIC_REASON(REASON_NULL_POINTER, NOTE_NULL_POINTER ": it is not allocated");
			extent.address = expr_unless(arena, extent.address, expr_not(arena, holds), reason);
			whole->length = expr_unless(arena, whole->length, expr_not(arena, holds), reason);
		}
	}
	return (struct object){ whole, location_memory(arena, extent.address, SPACE_OWN), 0 };
}

/* character(len=*). The attribute is a location where it is an expression, and a number only where it is a variable. */
static struct object described_string(const struct describer *describer, Dwarf_Die *string, struct object object)
{
	Dwarf_Die variable;
	if (!die_reference(string, DW_AT_string_length, &variable) || dwarf_hasattr(string, DW_AT_data_location) ||
	    dwarf_hasattr(string, DW_AT_type))
		return object;
	struct type *text = type_array(describer->arena, type_character(describer->arena), false, 0);
	text->first_index = 1;
	text->length = value_of_variable(describer, &variable);
	return (struct object){ text, object.location, 0 };
}

struct object described_object(struct arena *arena, struct image *image, const struct point *point, Dwarf_Die *variable,
                               struct object object)
{
	Dwarf_Die type;
	if (die_language(variable) != LANGUAGE_FORTRAN || type_size(object.type) ||
	    !die_reference(variable, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0)
		return object;
	struct describer describer = { arena, image, point, NULL };
	if (dwarf_tag(&type) == DW_TAG_string_type)
		return described_string(&describer, &type, object);
	return dwarf_tag(&type) == DW_TAG_array_type ? described_array(&describer, &type, object) : object;
}
