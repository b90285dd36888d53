#include "probe/values/entry_note.h"

#include "base/notebook.h"
#include "probe/values/moment.h"
#include "probe/values/terms.h"

/* A type keeps its qualifiers only in its name. Rust's are on the pointer. */
static bool points_to_constant(const struct type *pointer)
{
	const char *target = pointer->target->name;
	if (ends_with(target, "*"))
		return false;
	return strstr(target, "const ") || ends_with(target, "*const") || starts_with(pointer->name, "*const ") ||
	       (starts_with(pointer->name, "&") && !starts_with(pointer->name, "&mut "));
}

/* What Go and Rust read into. */
static bool is_buffer(const struct type *type)
{
	return same_text(type->name, "[]uint8") || same_text(type->name, "&mut [u8]");
}

static bool is_writable_pointer(const struct lookup *lookup, const struct term *parameter)
{
	struct lookup scratch = *lookup;
	struct object object;
	struct error *error = term_object(&scratch, parameter, &object);
	bool is_writable = !error && (object.type->kind == TYPE_POINTER ? !points_to_constant(object.type)
	                                                                : is_buffer(object.type));
	error_free(error);
	return is_writable;
}

/* `is_followed` says whether what the term points to is read. */
static bool reads_writable(const struct lookup *lookup, const struct term *term, bool is_followed)
{
	if (!term)
		return false;
	switch (term->kind) {
	case TERM_SIZEOF:
		return false;
	case TERM_ADDRESS:
		return is_followed && reads_writable(lookup, term->left, true);
	case TERM_MEMBER:
	case TERM_INDEX:
	case TERM_SLICE:
	case TERM_DEREFERENCE:
	case TERM_FETCH:
	case TERM_LIST:
		return reads_writable(lookup, term->left, true) || reads_writable(lookup, term->right, false) ||
		       reads_writable(lookup, term->otherwise, false);
	default:
		if (!term->left)
			return is_followed && term_is_parameter(lookup, term) && is_writable_pointer(lookup, term);
		return reads_writable(lookup, term->left, is_followed) ||
		       reads_writable(lookup, term->right, is_followed) ||
		       reads_writable(lookup, term->otherwise, is_followed);
	}
}

/* Whoever has written either mark in a spec needs no telling. */
void note_if_read_too_early(const struct lookup *lookup, const struct term *term, const struct reading *reading)
{
	const struct spec *spec = lookup->spec;
	bool is_followed = reading_is_string(reading) || reading->kind == READING_GROUP;
	if (spec_has_term(spec, TERM_AT_ENTRY) || spec_has_term(spec, TERM_AT_RETURN) ||
	    !reads_writable(lookup, term, is_followed))
		return;
	note_about(lookup->image->set->notes, NOTE_FOR_USER,
	           arena_printf(lookup->arena, "'%s' at %s", reading->shape->name, spec_name(spec)),
	           ": read at the entry, through a pointer that is not const; for what the call leaves there, add "
	           "@return, as in *out@return");
}
