#include "probe/values/recorded_names.h"

#include "base/notebook.h"
#include "probe/values/formats.h"
#include "probe/values/terms.h"

const struct term *with_recorded_names(const struct lookup *lookup, const struct term *term)
{
	if (!term)
		return NULL;
	struct term copy = *term;
	copy.left = with_recorded_names(lookup, term->left);
	copy.right = with_recorded_names(lookup, term->right);
	copy.otherwise = with_recorded_names(lookup, term->otherwise);
	const struct spec *spec = lookup->spec;
	for (size_t i = 0; term->kind == TERM_NAME && !term->file && i < spec->args.count; i++)
		if (same_text(spec->args.items[i].name, term->name) && !lookup_has_name(lookup, term->name))
			copy = (struct term){
				.kind = TERM_RECORDED, .span = term->span, .left = spec->args.items[i].term, .number = i
			};
	bool is_same = copy.left == term->left && copy.right == term->right && copy.otherwise == term->otherwise;
	return is_same ? term : arena_copy(lookup->arena, &copy, sizeof(copy));
}

/* In `n=n:x32` both meanings are one variable. */
static bool is_clash(const struct lookup *lookup, const struct term *term)
{
	if (term->kind != TERM_NAME || term->file)
		return false;
	FOR_EACH(argument, &lookup->spec->args) {
		const struct term *own = argument->term;
		if (same_text(argument->name, term->name) &&
		    (own->kind != TERM_NAME || own->file || !same_text(own->name, term->name)))
			return lookup_has_name(lookup, term->name);
	}
	return false;
}

static void find_clashes(const struct lookup *lookup, const struct term *term, string_list *names)
{
	if (!term)
		return;
	if (is_clash(lookup, term) && !string_list_has(names, term->name))
		PUSH(lookup->arena, names, term->name);
	find_clashes(lookup, term->left, names);
	find_clashes(lookup, term->right, names);
	find_clashes(lookup, term->otherwise, names);
}

struct error *explain_name_clashes(const struct lookup *lookup, const struct term *condition, struct error *error)
{
	const struct spec *spec = lookup->spec;
	string_list names = { 0 };
	find_clashes(lookup, condition, &names);
	FOR_EACH(name, &names) {
		const char *text = arena_printf(lookup->arena,
		                                "in the condition, '%s' is the program's own, and not the argument "
		                                "%s=; to test the argument, rename it",
		                                *name, *name);
		if (error)
			error = error->hint ? error_hint(error, "%s; or %s", text, error->hint)
			                    : error_hint(error, "%s", text);
		else
			note_about(lookup->image->set->notes, NOTE_FOR_RECORDING, spec_name(spec), ": %s", text);
	}
	return error;
}

/* Only a reading says what a :TYPE makes of a value. */
struct error *recorded_object(struct lookup *lookup, const struct term *term, struct object *object)
{
	const struct argument *argument = &lookup->spec->args.items[term->number];
	if (argument->format.kind == FORMAT_NATURAL && !argument->user)
		return term_object(lookup, term->left, object);
	struct reading reading;
	TRY(argument_reading(lookup, argument, argument->name, &(struct reading_options){ .has_raw_pointers = true },
	                     &reading));
	if (reading.kind != READING_NUMBER || reading.number.high)
		return error_hint(
			error_new("with its :TYPE, %s is no number, and can only be compared whole", argument->name),
			"write its expression here, with a cast");
	*object = number_object(lookup->arena, number_of_reading(reading.number.low, &reading));
	return NULL;
}
