#include "probe/values/recorded_names.h"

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
