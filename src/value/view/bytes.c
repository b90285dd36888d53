#include "value/view/bytes.h"

#include "base/text.h"
#include "value/language/contents.h"
#include "value/language/counted_string.h"

struct error *view_big_endian(struct arena *arena, struct object object, struct view *view)
{
	if (object.type->kind != TYPE_INTEGER || object.type->size > 8 || object_bits(object) != object.type->size * 8)
		return error_new("only an integer of up to eight whole bytes has a byte order, and %s is none",
		                 object.bit_size ? "a bitfield" : object.type->name);
	struct type *swapped = type_integer(arena, (unsigned)object.type->size, object.type->is_signed);
	swapped->is_big_endian = true;
	object.type = swapped;
	*view = view_of_one(arena, object, NULL);
	return NULL;
}

static bool render_hex(const struct rendering *rendering, struct value *view)
{
	const struct value *bytes = &rendering->parts[0];
	if (bytes->missing)
		return render_missing(view, bytes->note);
	AUTO_BUF struct buf digits = { 0 };
	text_hex_encode(&digits, bytes->text, bytes->length);
	view->note = bytes->note;
	return render_text(view, arena_strdup(rendering->arena, buf_string(&digits)));
}

/* False if the object does not say how many bytes it has. */
static bool find_bytes(struct arena *arena, struct object object, struct object *bytes)
{
	struct contents contents;
	struct object inner = contents_innermost(arena, object);
	bool is_run = contents_of(arena, inner, &contents) &&
	              (contents.kind == CONTENTS_TEXT || contents.kind == CONTENTS_ARRAY);
	object = inner.type->kind == TYPE_ARRAY ? inner : object;
	const struct type *type = object.type;
	struct sequence run = { object, expr_constant(arena, 1), false };
	if (is_run)
		run = (struct sequence){ contents.first, contents.length, false };
	else if (type->kind == TYPE_ARRAY && type_length(type))
		run = (struct sequence){ object_target(arena, object), type_length(type), false };
	else if (type->kind == TYPE_POINTER)
		return false;
	else
		counted_string_of(arena, object, &run);
	uint64_t size = type_size(run.first.type);
	*bytes = view_characters(arena, run.first.location, expr_with(arena, OP_MULTIPLY, run.length, size));
	return size && !object.bit_size;
}

struct error *view_hex(struct arena *arena, struct object object, struct view *view)
{
	static const struct renderer renderer = { render_hex, .is_bare = true };
	struct object bytes;
	if (!find_bytes(arena, object, &bytes))
		return error_hint(error_new("%s does not say how many bytes to show",
		                            object.bit_size ? "a bitfield" : object.type->name),
		                  "give their number, as in buf[:len]:hex; for a number in hex, write :x");
	*view = view_of_one(arena, bytes, &renderer);
	return NULL;
}
