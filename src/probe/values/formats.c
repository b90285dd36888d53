/* An argument's :TYPE converts a typed value, as a cast would, but says what a raw one is. */
#include "probe/values/formats.h"

#include "dwarf/variables/mistakes/reordering.h"
#include "probe/values/number.h"
#include "probe/values/terms.h"
#include "value/language/contents.h"
#include "value/language/counted_string.h"
#include "value/view/bytes.h"
#include "value/view/kernel_path.h"
#include "value/view/names.h"
#include "value/view/network.h"

static bool is_raw_memory(struct object object)
{
	return object.type == &raw_word && object.location->kind == LOCATION_MEMORY;
}

/* Where the string or array is that the object holds or points to. */
static struct error *locate_elements(struct arena *arena, struct object object, const struct location **contents)
{
	if (is_raw_memory(object) || object.type->kind == TYPE_ARRAY || type_is_record(object.type))
		*contents = object.location;
	else if (type_is_scalar(object.type) && object.type->size == 8 && object.type->kind != TYPE_FLOAT)
		*contents = location_follow(arena, object.location,
		                            object.type->points_to_user ? SPACE_USER : object.location->space);
	else
		return error_new("%s is neither a pointer nor an array", object.type->name);
	return NULL;
}

static const struct type *element_type(struct arena *arena, const struct format *format, const struct type *natural)
{
	unsigned size = format->bits ? format->bits / 8 : type_is_scalar(natural) ? (unsigned)natural->size : 8;
	switch (format->kind) {
	case FORMAT_FLOAT:
		return type_float(arena, size);
	case FORMAT_CHAR:
		return type_character(arena);
	case FORMAT_STRING:
		return type_pointer(arena, type_character(arena));
	default:
		return type_integer(arena, size, format->kind == FORMAT_SIGNED);
	}
}

static struct error *convert_number(struct arena *arena, const struct format *format, struct object *object)
{
	const struct type *from = object->type, *to = element_type(arena, format, from);
	bool is_float = from->kind == TYPE_FLOAT, is_hex = format->kind == FORMAT_HEX;
	bool fits = to->size <= type_size(from) && !object->bit_size && !from->value_bits && !from->is_big_endian;
	if (is_hex && !format->bits && (!is_float || !fits))
		return NULL; /* only the text changes */
	/* Hex shows the bits of a float. */
	bool keeps_bits = is_float ? is_hex && to->size == from->size : to->kind != TYPE_FLOAT || !type_is_scalar(from);
	if (from == &raw_word || (fits && keeps_bits)) {
		object->type = to;
		return NULL;
	}
	if (!type_is_scalar(from) || from->size > 8 || (is_float && (is_hex || from->size < 4)))
		return error_hint(error_new("%s cannot be shown as %s", from->name, to->name), "leave the type out");
	*object = number_as_object(arena, number_of_object(arena, *object), to);
	return NULL;
}

static struct error *apply_format(struct arena *arena, const struct format *format, struct object *object)
{
	if (format->kind == FORMAT_BITFIELD) {
		object->location = location_part(arena, object->location, format->shift, format->width);
		object->type = type_integer(arena, format->bits / 8, false);
		object->bit_size = format->width;
		return NULL;
	}
	if (!format->count)
		return convert_number(arena, format, object);
	const struct type *element =
		element_type(arena, format, object->type->target ? object->type->target : object->type);
	TRY(locate_elements(arena, *object, &object->location));
	object->type = type_array(arena, element, true, format->count);
	return NULL;
}

static const struct expr *to_user_space(struct rewriter *rewriter, const struct expr *expr)
{
	if (expr->kind != EXPR_LOAD)
		return NULL;
	struct expr load = *expr;
	load.space = SPACE_USER;
	return expr_new(rewriter->arena, load);
}

static const struct expr *unchanged(struct rewriter *rewriter, const struct expr *expr)
{
	(void)rewriter;
	return expr;
}

/* Only the value is in user space; the pointers that lead to it may be the kernel's. */
static void mark_user(struct rewriter *rewriter, struct reading *part)
{
	struct rewriter marker = { rewriter->arena, to_user_space };
	if (part->kind == READING_NUMBER) {
		part->number.low = expr_rewrite(&marker, part->number.low);
		part->number.high = expr_rewrite(&marker, part->number.high);
	} else if (part->kind == READING_STRING) {
		part->string.space = SPACE_USER;
	} else if (part->kind == READING_GROUP) {
		part->group.space = SPACE_USER;
	}
}

/* A register or a raw fetch has no type, so the view says what it is, where it can. */
static struct error *give_type_for_view(struct arena *arena, enum format_kind kind, struct object *object)
{
	if (object->type != &raw_word)
		return NULL;
	if (kind == FORMAT_BIG_ENDIAN)
		return error_hint(error_new("this has no type, so its size is not known"),
		                  "cast it, as in (u16)+2(%%si):be");
	if (kind == FORMAT_ERRNO || kind == FORMAT_SIGNAL || kind == FORMAT_IP)
		object->type = type_integer(arena, 4, kind != FORMAT_IP);
	return NULL;
}

static struct error *asked_view(const struct lookup *lookup, enum format_kind kind, struct object object,
                                struct view *view)
{
	static struct error *(*const makers[])(struct arena *, struct object, struct view *) = {
		[FORMAT_ERRNO] = view_errno,
		[FORMAT_SIGNAL] = view_signal,
		[FORMAT_SYMBOL] = view_symbol,
		[FORMAT_BIG_ENDIAN] = view_big_endian,
		[FORMAT_HEX_BYTES] = view_hex,
		[FORMAT_IP] = view_ip,
		[FORMAT_SOCKET_ADDRESS] = view_socket_address,
	};
	if (!lookup->abilities->has_recorder)
		return error_hint(error_new("tracefs cannot show a view"),
		                  "leave the type out, or use 'probectl record'");
	if (kind == FORMAT_PATH)
		return view_kernel_path(lookup->arena, object, lookup_type(lookup, "struct mount"), view);
	return makers[kind](lookup->arena, object, view);
}

/* The value itself is as it would be with :raw, but that a pointer is not followed. */
static struct error *read_with_view(const struct lookup *lookup, enum format_kind kind, const char *name,
                                    struct object object, struct reading_options options, struct reading *reading)
{
	struct view view;
	TRY(give_type_for_view(lookup->arena, kind, &object));
	TRY(asked_view(lookup, kind, object, &view));
	options.has_no_views = true;
	options.has_raw_pointers = object.type->kind == TYPE_POINTER;
	*reading = reading_of(lookup->arena, name, object, &options);
	if (object.type == &raw_word)
		reading_set_hex(lookup->arena, reading);
	reading_set_view(lookup->arena, reading, &view, true, &options);
	return NULL;
}

/* A counted string, or a pointer to one, becomes its characters. */
static void find_counted_characters(struct arena *arena, struct object *object)
{
	struct sequence string;
	struct object record = object->type->kind == TYPE_POINTER ? object_target(arena, *object) : *object;
	if (counted_string_of(arena, record, &string))
		*object = view_characters(arena, string.first.location, string.length);
}

/* A string behind references and smart pointers becomes its characters; with `takes_bytes`, so does a vector of bytes.
 */
static void find_held_characters(struct arena *arena, struct object *object, bool takes_bytes)
{
	struct contents contents;
	struct sequence sequence;
	struct object inner = contents_innermost(
		arena, object->type->kind == TYPE_REFERENCE ? object_target(arena, *object) : *object);
	if ((sequence_of(arena, *object, &sequence) && sequence.is_text) || !contents_of(arena, inner, &contents))
		return;
	bool is_bytes = contents.kind == CONTENTS_ARRAY && contents.first.type->kind == TYPE_INTEGER &&
	                contents.first.type->size == 1;
	if (contents.kind == CONTENTS_TEXT || (takes_bytes && is_bytes))
		*object = view_characters(arena, contents.first.location, contents.length);
}

/* The bytes of a library's type would pass for its value, so a :TYPE goes by what it holds. Hex may show any bits. */
static struct error *take_held_value(struct arena *arena, const struct format *format, struct object *object)
{
	bool is_string = format->kind == FORMAT_STRING;
	struct object held = contents_innermost(arena, *object);
	struct contents contents;
	if (type_is_record(object->type))
		*object = is_string ? held : contents_as_number(arena, *object);
	if (!is_string)
		held = *object;
	bool has_contents = type_is_record(held.type) && contents_of(arena, held, &contents);
	bool may_be_characters = held.type->language != LANGUAGE_RUST && held.type->language != LANGUAGE_GO;
	bool is_plain =
		!type_body(held.type)->has_variants && (!is_string || !type_is_record(held.type) || may_be_characters);
	if (format->kind == FORMAT_HEX || (has_contents ? is_string && contents.kind == CONTENTS_TEXT : is_plain))
		return NULL;
	return error_hint(error_new("%s is not a %s", held.type->name, is_string ? "string" : "number"),
	                  "leave the type out, or name a part of it");
}

/* A recorder follows pointers for all but an operand. One that is a string is a part of the spec, and yet no ARG. */
static bool is_operand(const struct lookup *lookup, const struct argument *argument,
                       const struct reading_options *options)
{
	return (lookup->abilities->has_recorder && options->has_raw_pointers) ||
	       (argument->span.length && !argument->text);
}

static void take_operand(struct arena *arena, struct object *object, bool as_text)
{
	if (as_text) {
		find_held_characters(arena, object, false);
		return;
	}
	struct object referent = object->type->kind == TYPE_REFERENCE ? object_target(arena, *object) : *object;
	struct object number = contents_as_number(arena, referent);
	if (number.type != referent.type)
		*object = number;
}

static struct error *read_formatted(struct lookup *lookup, const struct argument *argument, const char *name,
                                    struct reading_options options, struct reading *reading)
{
	static const struct format natural = { .kind = FORMAT_NATURAL };
	struct arena *arena = lookup->arena;
	const struct format *format = argument->format.kind == FORMAT_RAW ? &natural : &argument->format;
	options.has_no_views = format == &natural;
	struct object object;
	struct sequence sequence;
	TRY(term_object(lookup, argument->term, &object));
	if (format->kind == FORMAT_NATURAL && is_operand(lookup, argument, &options))
		take_operand(arena, &object, !options.has_raw_pointers);
	if (format->kind == FORMAT_STRING && !format->count)
		find_held_characters(arena, &object, true);
	if (format->kind != FORMAT_NATURAL && object.type->kind == TYPE_REFERENCE)
		object = object_target(arena, object);
	if (format_asks_for_view(format->kind))
		return read_with_view(lookup, format->kind, name, object, options, reading);
	bool is_layout =
		format->kind == FORMAT_BITFIELD || format->count || (format->kind == FORMAT_HEX && !format->bits);
	if (format->kind != FORMAT_NATURAL && !is_layout)
		TRY(take_held_value(arena, format, &object));
	if (format->kind == FORMAT_STRING && !format->count && !sequence_of(arena, object, &sequence))
		find_counted_characters(arena, &object);
	bool is_text = (object.type->target && object.type->target->is_character) ||
	               (sequence_of(arena, object, &sequence) && sequence.is_text);
	/* One character could hold no string but "": it is the old way to write a flexible array. */
	bool is_flexible =
		object.type->kind == TYPE_ARRAY && object.type->count == 1 && object.location->kind == LOCATION_MEMORY;
	if (format->kind == FORMAT_STRING && !format->count && (!is_text || is_flexible)) {
		TRY(locate_elements(arena, object, &object.location));
		*reading = reading_of_string(arena, name, object.location, &options);
		return NULL;
	}
	if (format->kind != FORMAT_NATURAL && (format->kind != FORMAT_STRING || format->count))
		TRY(apply_format(arena, format, &object));
	if (format->kind != FORMAT_NATURAL)
		options.has_raw_pointers = format->kind != FORMAT_STRING;
	*reading = reading_of(arena, name, object, &options);
	if (format->kind == FORMAT_HEX && reading->kind == READING_CALL)
		return error_hint(
			error_new("':x' cannot be applied to %s, whose elements do not lie side by side", name),
			"ask for single elements, as in v[0]:x");
	if (format->kind == FORMAT_HEX || object.type == &raw_word)
		reading_set_hex(arena, reading);
	if (term_is_builtin(argument->term, BUILTIN_ERRNO) && !options.has_raw_pointers && !options.has_no_views) {
		struct view view;
		TRY(view_errno(arena, object, &view));
		reading_set_view(arena, reading, &view, false, &options);
	}
	return NULL;
}

/* A condition goes by a view that is read from the program and stands in its value's place, and by no other. */
static void settle_operand(struct arena *arena, struct reading *reading)
{
	struct reading *view = reading->view;
	reading->view = NULL;
	if (!view || !view->shape->is_in_place || (view->kind != READING_NUMBER && !reading_is_string(view)))
		return;
	struct shape *shape = arena_copy(arena, view->shape, sizeof(*shape));
	shape->name = reading->shape->name;
	shape->type = reading->shape->type;
	*reading = *view;
	reading->shape = shape;
}

/* Where only the view follows a pointer, that pointer is one of those that lead to the value. */
static void move_to_user_space(struct arena *arena, const struct argument *argument, struct reading *reading)
{
	bool is_followed = argument->format.kind == FORMAT_SOCKET_ADDRESS || argument->format.kind == FORMAT_IP;
	if (is_followed && reading->view && reading->shape->size == 8)
		reading = reading->view;
	*reading = reading_rewrite(&(struct rewriter){ arena, unchanged }, reading, mark_user);
}

struct error *argument_reading(struct lookup *lookup, const struct argument *argument, const char *name,
                               const struct reading_options *options, struct reading *reading)
{
	const struct term *term = argument->term;
	if (term->kind == TERM_BUILTIN && term->builtin == BUILTIN_COMM) {
		if (format_asks_for_view(argument->format.kind))
			return error_at(error_new("$comm has no views"), lookup->spec->text, argument->span);
		*reading = reading_of_comm(lookup->arena, name);
		return NULL;
	}
	struct error *error = read_formatted(lookup, argument, name, *options, reading);
	if (error)
		return error_at(error, lookup->spec->text, argument->span);
	if (is_operand(lookup, argument, options))
		settle_operand(lookup->arena, reading);
	reading_mend_reordered(lookup->arena, &lookup->point, lookup->abilities->has_recorder, reading);
	if (reading_is_string(reading))
		reading->string.is_asked_for = argument->format.kind == FORMAT_STRING;
	if (argument->user && lookup->image->kind != IMAGE_PROGRAM)
		move_to_user_space(lookup->arena, argument, reading);
	return NULL;
}
