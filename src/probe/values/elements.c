/*
 * A slice is an array whose length is computed at the hit. What is wrong with its bounds is in that length, which is
 * then missing. For buf[:n]:
 *
 *     char[], at the word buf, of length  n < 0 ? missing : n
 */
#include "probe/values/elements.h"

#include "base/notebook.h"
#include "probe/values/containers.h"
#include "probe/values/linked.h"
#include "probe/values/terms.h"

struct elements {
	const struct type *whole;
	struct object first;
	const struct expr *length; /* or NULL */
	bool is_counted;           /* the length is the object's own, and not just that of a C array's type */
	bool is_text;
};

static struct error *elements_in_memory(struct arena *arena, struct object from, struct elements *elements)
{
	const struct type *type = from.type;
	*elements = (struct elements){
		.whole = type, .first = from, .length = type->length, .is_counted = type->length != NULL
	};
	if (type->why_unknown)
		return error_new("this cannot be read, as it is %s", type->why_unknown->text);
	if (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY)
		return error_new("%s is not a pointer or an array", type->name);
	elements->first = object_target(arena, from);
	/* One element, or none, is the old way to write a flexible array. */
	if (!type->length && type->count > 1)
		elements->length = expr_constant(arena, type->count);
	return NULL;
}

static struct error *elements_of(struct arena *arena, struct object from, struct elements *elements)
{
	struct contents contents;
	if (!container_of_object(arena, &from, &contents) || contents.kind == CONTENTS_TUPLE)
		return elements_in_memory(arena, from, elements);
	*elements =
		(struct elements){ from.type, contents.first, contents.length, true, contents.kind == CONTENTS_TEXT };
	return NULL;
}

static struct error *check_target(const struct elements *elements)
{
	if (elements->first.type->kind != TYPE_VOID)
		return NULL;
	return error_hint(error_new("%s points to nothing in particular", elements->whole->name),
	                  "cast it, as in *(int *)data");
}

static struct error *check_stride(const struct elements *elements)
{
	const struct type *type = elements->first.type;
	return type_size(type) ? NULL : error_new("the size of %s is not known, so it cannot be indexed", type->name);
}

/* Counted from 0, whatever the language's lower bound is. */
static struct error *position_of(struct lookup *lookup, const struct term *index, const struct elements *elements,
                                 struct number *position)
{
	TRY(term_integer(lookup, index, position));
	position->expr = expr_with(lookup->arena, OP_SUBTRACT, position->expr, (uint64_t)elements->whole->first_index);
	return NULL;
}

static struct object element_at(struct lookup *lookup, const struct elements *elements, const struct expr *position)
{
	struct arena *arena = lookup->arena;
	struct object element = object_element(arena, elements->first, position);
	if (!elements->is_counted)
		return element;
	const struct expr *is_past = expr_not(arena, expr_binary(arena, OP_LESS_UNSIGNED, position, elements->length));
	if (lookup->abilities->has_recorder || is_past->kind == EXPR_CONSTANT || elements->whole->length)
		element.location =
			location_unless(arena, element.location, type_size(element.type) * 8, is_past, OUT_OF_RANGE);
	else
		note_about(lookup->image->set->notes, NOTE_FOR_USER, spec_name(lookup->spec),
		           ": tracefs cannot check an index against a length, so other tools show whatever is there");
	return element;
}

/* False if what it holds is a plain pointer that stands for it, as an atomic's does, and is yet to be followed. */
static bool take_held(struct arena *arena, struct object *object)
{
	struct contents holder;
	if (!type_is_record(object->type) || !contents_of_holder(arena, *object, &holder))
		return false;
	*object = contents_held(arena, &holder);
	return holder.is_indirect || object->type->kind != TYPE_POINTER || (holder.is_empty && !holder.address);
}

struct error *dereferenced_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct elements elements;
	TRY(term_object(lookup, term->left, object));
	bool is_reference = object->type->kind == TYPE_REFERENCE;
	if (is_reference)
		*object = object_target(lookup->arena, *object);
	if (take_held(lookup->arena, object) || (is_reference && type_is_record(object->type)))
		return NULL;
	TRY(elements_in_memory(lookup->arena, *object, &elements));
	TRY(check_target(&elements));
	*object = elements.is_counted ? element_at(lookup, &elements, expr_constant(lookup->arena, 0)) : elements.first;
	return NULL;
}

struct error *indexed_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct elements elements;
	struct number position;
	struct contents contents;
	TRY(term_referent(lookup, term->left, object));
	if (container_of_object(lookup->arena, object, &contents) &&
	    (contents.kind == CONTENTS_TRAVERSED || contents.kind == CONTENTS_TUPLE))
		return container_element(lookup, &contents, term->right, object);
	TRY(elements_of(lookup->arena, *object, &elements));
	TRY(check_target(&elements));
	TRY(position_of(lookup, term->right, &elements, &position));
	if (term->right->kind == TERM_INTEGER && elements.length && !elements.is_counted &&
	    position.expr->number >= elements.length->number)
		return error_new("%s has no element %" PRId64, elements.whole->name, (int64_t)term->right->number);
	if (!type_is_record(elements.whole))
		TRY(check_stride(&elements));
	*object = element_at(lookup, &elements, position.expr);
	return NULL;
}

/* As with :string, a raw fetch is the bytes at that address, and a register points to them. */
static struct error *sliced_elements(struct arena *arena, struct object from, struct elements *elements)
{
	if (from.type == &raw_word) {
		bool is_there = from.location->kind == LOCATION_MEMORY;
		from.type = is_there ? type_array(arena, &type_void, false, 0) : type_pointer(arena, &type_void);
	}
	TRY(elements_of(arena, from, elements));
	const struct type *type = elements->first.type;
	if (elements->is_text || type->kind == TYPE_VOID || (type->kind == TYPE_INTEGER && type->size == 1))
		elements->first.type = type->is_character ? type : type_character(arena);
	return check_stride(elements);
}

/* A word without a type may be a negative int, which need not have its upper half set. */
static struct error *bound_of(struct lookup *lookup, const struct term *term, const struct elements *elements,
                              const struct expr **bound)
{
	struct arena *arena = lookup->arena;
	struct number position;
	TRY(position_of(lookup, term, elements, &position));
	const struct expr *is_negative = position.source == &raw_word
	                                         ? expr_with(arena, OP_SHIFT_RIGHT, position.expr, 31)
	                                         : expr_with(arena, OP_LESS, position.expr, 0);
	*bound = expr_unless(arena, position.expr, is_negative, FAULT("a bound of the slice is negative"));
	return NULL;
}

static const struct expr *slice_length(struct arena *arena, const struct elements *elements, const struct expr *start,
                                       const struct expr *end)
{
	const struct expr *length = expr_binary(arena, OP_SUBTRACT, end, start);
	if (start->kind != EXPR_CONSTANT || start->number)
		length = expr_unless(arena, length, expr_binary(arena, OP_LESS_UNSIGNED, end, start),
		                     FAULT("the slice ends before it starts"));
	if (elements->length && end != elements->length)
		length = expr_unless(arena, length, expr_binary(arena, OP_LESS_UNSIGNED, elements->length, end),
		                     OUT_OF_RANGE);
	return length;
}

/* Not object_element, which would narrow an array that is in pieces to the piece that has this element. */
static const struct location *slice_start(struct arena *arena, struct object first, const struct expr *start)
{
	if (start->kind == EXPR_CONSTANT && first.location->kind != LOCATION_MEMORY)
		return location_part(arena, first.location, start->number * type_size(first.type) * 8, 0);
	return object_element(arena, first, start).location;
}

static struct error *slice_of_traversal(struct arena *arena, struct contents contents, const struct expr *start,
                                        const struct expr *end, const struct expr *length, struct object *object)
{
	if (object->type->contents)
		return error_hint(error_new("a slice of this container cannot be sliced again"),
		                  "slice the container itself");
	traversal_slice(arena, &contents.traversal, contents.length, start, end);
	contents.length = contents.length ? length : NULL;
	/* A bound that is out of range leaves the slice missing, whichever length its loop goes by. */
	if (contents.traversal.whole_length)
		contents.traversal.whole_length =
			expr_binary(arena, OP_OR, contents.traversal.whole_length, expr_with(arena, OP_AND, length, 0));
	*object = (struct object){ type_of_contents(arena, object->type->name, &contents),
		                   location_missing(arena, &reason_unreachable), 0 };
	return NULL;
}

struct error *slice_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	struct contents contents;
	TRY(term_referent(lookup, term->left, object));
	bool is_traversed = container_of_object(arena, object, &contents) && contents.kind == CONTENTS_TRAVERSED;
	struct elements elements = { .whole = object->type, .length = is_traversed ? contents.length : NULL };
	if (!is_traversed)
		TRY(sliced_elements(arena, *object, &elements));
	const struct expr *start = expr_constant(arena, 0), *end = elements.length;
	if (term->right)
		TRY(bound_of(lookup, term->right, &elements, &start));
	if (term->otherwise)
		TRY(bound_of(lookup, term->otherwise, &elements, &end));
	if (!end)
		return error_hint(error_new("the length of %s is not known", elements.whole->name),
		                  "say where the slice ends, as in buf[:len]");
	if (is_traversed)
		return slice_of_traversal(arena, contents, start, end, slice_length(arena, &elements, start, end),
		                          object);
	struct type *type = type_array(arena, elements.first.type, false, 0);
	type->length = slice_length(arena, &elements, start, end);
	bool has_literal_bounds = (!term->right || term->right->kind == TERM_INTEGER) &&
	                          (!term->otherwise || term->otherwise->kind == TERM_INTEGER);
	if (has_literal_bounds && !elements.is_counted && type->length->kind == EXPR_MISSING)
		return error_new("%s has no such slice (%s)", elements.whole->name, type->length->reason->text);
	*object = (struct object){ type, slice_start(arena, elements.first, start), 0 };
	return NULL;
}

static struct object count_object(struct arena *arena, const char *type, const struct expr *count)
{
	return (struct object){ type_builtin(arena, type), location_value(arena, count), 0 };
}

/* A length that is part of the type is still marked where the object is: in another variant, or an empty optional. */
static const struct expr *fixed_length(struct arena *arena, struct object object, uint64_t length)
{
	const struct location *location = object.location;
	const struct expr *word =
		location->kind == LOCATION_MEMORY ? location->expr : location_read(arena, location, 8);
	const struct expr *constant = expr_constant(arena, length);
	bool is_guarded = word->kind != EXPR_MISSING && expr_contains(word, EXPR_MISSING);
	return is_guarded ? expr_binary(arena, OP_OR, constant, expr_with(arena, OP_AND, word, 0)) : constant;
}

/* Or NULL. */
static const struct expr *length_of(struct arena *arena, struct object object)
{
	struct contents contents;
	const struct expr *length;
	if (container_of_object(arena, &object, &contents))
		length = contents.kind == CONTENTS_TUPLE ? expr_constant(arena, contents.parts.count) : contents.length;
	else if (!(length = type_length(object.type)) && object.type->has_count)
		length = expr_constant(arena, object.type->count);
	return length && length->kind == EXPR_CONSTANT ? fixed_length(arena, object, length->number) : length;
}

/* It has a sign, so that len(v) - 1 is what it seems. */
struct error *length_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	const struct expr *length = NULL;
	if (term_is_list(term->left)) {
		TRY(list_length(lookup, term->left, &length));
	} else {
		TRY(term_referent(lookup, term->left, object));
		length = length_of(lookup->arena, *object);
	}
	if (!length)
		return error_hint(error_new("the length of %s is not known", object->type->name),
		                  "len takes an array, a slice, a container or a list()");
	*object = count_object(lookup->arena, "long", length);
	return NULL;
}

/* The operand is not read, so the site need not move for it, nor stay. */
static struct error *sized_type(const struct lookup *lookup, const struct term *term, const struct type **type)
{
	struct lookup scratch = *lookup;
	const struct term *operand = term->left;
	if (!operand)
		return term_cast_type(&scratch, term, type);
	if (operand->kind == TERM_NAME && !operand->file && !lookup_has_name(lookup, operand->name) &&
	    (*type = lookup_type(lookup, operand->name)))
		return NULL;
	if (operand->kind == TERM_MEMBER && lookup_is_package(lookup, operand->left) &&
	    (*type = lookup_type(lookup, arena_printf(lookup->arena, "%s.%s", operand->left->name, operand->name))))
		return NULL;
	struct object object;
	TRY(term_referent(&scratch, operand, &object));
	*type = object.type;
	return object.bit_size ? error_new("a bitfield has no size in bytes") : NULL;
}

struct error *size_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	struct arena *arena = lookup->arena;
	const struct type *type = NULL;
	TRY(sized_type(lookup, term, &type));
	uint64_t size = type_size(type->length ? type->target : type);
	if (!size && (type->length || !(type->has_count || type_body(type)->is_defined)))
		return error_new("the size of %s is not known", type->name);
	*object = count_object(arena, "size_t",
	                       type->length ? expr_with(arena, OP_MULTIPLY, type->length, size)
	                                    : expr_constant(arena, size));
	return NULL;
}
