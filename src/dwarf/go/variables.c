/*
 * Go describes a variable in one of three ways:
 *
 *     With                        It has                      Which is checked for
 *     -N, or its address taken    one slot throughout         whether the slot has been written yet
 *     optimisation                a list, field by field      fields that are left out, and values of other moments
 *     a parameter, at the entry   registers, or a slot        both of these, and against the calling convention
 */
#include "dwarf/go/variables.h"

#include "dwarf/cfi.h"
#include "dwarf/code/frame.h"
#include "dwarf/code/unwritten.h"
#include "dwarf/die.h"
#include "dwarf/go/convention.h"
#include "dwarf/go/fields.h"
#include "dwarf/go/timeliness.h"
#include "dwarf/locations/locate.h"
#include "dwarf/optimised.h"
#include "dwarf/types/types.h"

void go_describe_variable(struct variable *variable)
{
	const char *name = variable->name ? variable->name : "_";
	variable->is_on_heap = name[0] == '&';
	if (variable->is_on_heap)
		variable->name = ++name;
	variable->is_hidden = strchr("~.#", name[0]) || same_text(name, "_");
	variable->is_parameter &= !die_flag(&variable->die, DW_AT_variable_parameter);
	variable->is_captured = dwarf_hasattr(&variable->die, AT_GO_CLOSURE_OFFSET);
}

/* Gives each field its part of the pieces, which lie side by side. False unless the two lists come out even. */
static bool share_out(struct arena *arena, const piece_list *pieces, struct go_fields *fields)
{
	size_t next = 0;
	FOR_EACH(piece, pieces) {
		if (next == fields->count)
			return false;
		uint64_t start = fields->items[next].offset, end = start + piece->bits / 8;
		do {
			struct go_field *field = &fields->items[next++];
			if (field->offset + field->size > end)
				return false;
			field->location = location_part(arena, piece->location, (field->offset - start) * 8, 0);
		} while (next < fields->count && fields->items[next].offset < end &&
		         piece->location->kind != LOCATION_REGISTER);
	}
	return next == fields->count;
}

/* Go 1.19 may list a slice's pointer twice, and the second would be its length. Seen in regexp/syntax.parse. */
static bool repeats_pointer(struct arena *arena, const struct go_fields *fields)
{
	for (size_t i = 1; i < fields->count; i++) {
		const struct go_field *before = &fields->items[i - 1], *field = &fields->items[i];
		if (before->is_pointer && !field->is_pointer && field->location->kind != LOCATION_MISSING &&
		    expr_equal(location_read(arena, before->location, 8), location_read(arena, field->location, 8)))
			return true;
	}
	return false;
}

/* Go 1.19 may list a field's register twice. That is known if only without the repeats there is one for each field. */
static void drop_repeats(struct arena *arena, piece_list *pieces, size_t field_count)
{
	piece_list distinct = { 0 };
	FOR_EACH(piece, pieces) {
		if (piece->location->kind != LOCATION_REGISTER)
			return;
		if (piece == pieces->items || piece[-1].location->number != piece->location->number)
			PUSH(arena, &distinct, *piece);
	}
	if (distinct.count == field_count)
		*pieces = distinct;
}

/* Whether the compiler may keep each field apart, and so may describe one alone as if it were the whole. */
static bool may_be_split(const struct type *type)
{
	enum { MOST_MEMBERS = 4, LARGEST = 32 };
	return type_size(type) <= LARGEST && (!type_is_record(type) || type_body(type)->members.count <= MOST_MEMBERS);
}

/*
 * Go lists a struct's fields with no padding between them, or with -N in 1.19 with too much. It leaves out a field that
 * the code never has, and writes no piece at all if just one is left. So the pieces are matched with the fields.
 * Seen with Go 1.19 and 1.26: go_locals.go, padded.
 */
static const struct location *by_fields(struct arena *arena, struct routine *routine, const struct type *type,
                                        const struct stated_location *stated)
{
	const struct location *location = stated->location;
	struct go_fields fields;
	bool has_fields = go_fields_of(type, &fields);
	if (location->kind == LOCATION_MISSING ||
	    (location->kind != LOCATION_PIECES && has_fields && fields.count <= 1))
		return location;
	if (location->kind == LOCATION_MEMORY &&
	    (!stated->is_listed || !routine_is_optimised(routine) || !has_fields || !may_be_split(type)))
		return location;
	piece_list pieces = { 0 };
	FOR_EACH(piece, &location->pieces)
		if (routine_is_optimised(routine) || piece->location->kind != LOCATION_MISSING)
			PUSH(arena, &pieces, *piece);
	if (has_fields)
		drop_repeats(arena, &pieces, fields.count);
	if (has_fields && share_out(arena, &pieces, &fields) && !repeats_pointer(arena, &fields))
		return go_fields_join(arena, &fields, type_size(type));
	return location_missing(arena, OPTIMIZED_OUT("the debug info has some of its fields, and does not say which"));
}

static bool is_in_own_frame(const struct location *location)
{
	int64_t offset;
	FOR_EACH(piece, &location->pieces)
		if (is_in_own_frame(piece->location))
			return true;
	return frame_offset_of(location, &offset) && offset < 0;
}

static const struct location *at_entry(struct arena *arena, struct routine *routine, const struct variable *variable,
                                       const struct type *type)
{
	const struct arch *arch = routine->image->arch;
	Dwarf_Die die = variable->die;
	if (variable->is_captured)
		return location_memory(arena,
		                       expr_with(arena, OP_ADD, expr_register(arena, arch->go.closure),
		                                 die_number(&die, AT_GO_CLOSURE_OFFSET, 0)),
		                       SPACE_OWN);
	if (!variable->is_parameter)
		return location_missing(arena, OPTIMIZED_OUT("it is not set yet"));
	const struct location *usual = go_place_parameter(arena, routine, variable);
	if (usual)
		return usual;
	struct stated_location stated = locate_stated(arena, routine->image, routine, &die, routine->entry, 0);
	if (stated.location->kind == LOCATION_MEMORY)
		stated.is_listed = false; /* what is passed on the stack is whole */
	if (is_in_own_frame(stated.location))
		return location_missing(arena, &reason_optimized_out);
	return cfi_bind(arena, by_fields(arena, routine, type, &stated), arch_entry_cfa(arena, arch));
}

/* A declaration may take several lines, and its variable is set by the last of them to run. */
static bool may_be_unwritten(const struct point *point, const struct variable *variable,
                             const struct location *location, uint64_t size)
{
	int64_t offset;
	return frame_offset_of(location, &offset) && !(variable->is_parameter && offset >= 0) &&
	       slot_may_be_unwritten(point->instance->routine, point->address, offset, size);
}

static const struct location *locate(struct arena *arena, const struct point *point, const struct variable *variable,
                                     const struct type *type)
{
	struct routine *routine = point->instance->routine;
	if (point->address == routine->entry && !point->instance->parent)
		return at_entry(arena, routine, variable, type);
	if (variable->is_ambiguous)
		return location_missing(arena, OPTIMIZED_OUT("two variables of this name could be meant here"));
	if (!variable->is_visible)
		return location_missing(arena, OPTIMIZED_OUT("it is not in scope here"));
	Dwarf_Die die = variable->die;
	struct stated_location stated = locate_stated(arena, routine->image, routine, &die, point->address, VIEW_LAST);
	const struct location *location = by_fields(arena, routine, type, &stated);
	if (!stated.is_listed && may_be_unwritten(point, variable, location, type_size(type)))
		return location_missing(arena, OPTIMIZED_OUT("it is not set yet"));
	if (routine_is_optimised(routine) && stated.is_listed)
		location = go_location_unless_stale(arena, point, variable, type, location);
	return cfi_bind(arena, location, frame_cfa_at(arena, routine, point->address));
}

struct object go_variable_object(struct arena *arena, const struct point *point, const struct variable *variable)
{
	Dwarf_Die die = variable->die;
	struct object object = { .type = die_type(debug_info_of(point->instance->routine->image), &die) };
	object.location = locate(arena, point, variable, object.type);
	return variable->is_on_heap && object.type->kind == TYPE_POINTER ? object_target(arena, object) : object;
}
