#include "value/view/view.h"

struct view view_of_one(struct arena *arena, struct object part, const struct renderer *renderer)
{
	struct view view = { .renderer = renderer };
	PUSH(arena, &view.parts, part);
	return view;
}

struct object view_characters(struct arena *arena, const struct location *location, const struct expr *length)
{
	struct type *type = type_array(arena, type_character(arena), false, 0);
	type->length = length;
	return (struct object){ type, location, 0 };
}

struct object view_number_at(struct arena *arena, const struct location *location, uint64_t offset, unsigned size)
{
	return (struct object){ type_integer(arena, size, false),
		                location_part(arena, location, offset * 8, (uint64_t)size * 8), 0 };
}

bool render_text(struct value *view, const char *text)
{
	view->text = text;
	view->length = strlen(text);
	return true;
}

bool render_missing(struct value *view, const char *note)
{
	view->missing = true;
	view->note = note;
	return true;
}

bool render_flag_names(struct arena *arena, struct value *view, const string_list *names, uint64_t other_bits)
{
	AUTO_BUF struct buf text = { 0 };
	FOR_EACH(name, names)
		buf_printf(&text, "%s%s", text.length ? "|" : "", *name);
	if (other_bits) {
		buf_char(&text, '|');
		buf_hex(&text, other_bits);
	}
	return names->count && render_text(view, arena_strdup(arena, buf_string(&text)));
}

const char *first_missing(const struct value *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (parts[i].missing)
			return parts[i].note;
	return NULL;
}
