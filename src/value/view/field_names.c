#include "value/view/field_names.h"

static bool render_symbolic(const struct field_names *table, uint64_t number, unsigned bits, struct value *view)
{
	FOR_EACH(each, &table->names)
		if (low_bits(each->value, bits) == number)
			return render_text(view, each->name);
	return false;
}

static bool render_field(const struct rendering *rendering, struct value *view)
{
	const struct value *number = &rendering->parts[0];
	const struct field_names *table = rendering->data;
	if (number->missing)
		return render_missing(view, number->note);
	unsigned bits = number->shape->size * 8;
	uint64_t rest = low_bits(number->low, bits);
	if (!table->are_flags)
		return render_symbolic(table, rest, bits, view);
	string_list names = { 0 };
	FOR_EACH(flag, &table->names) {
		if (!flag->value || (rest & flag->value) != flag->value)
			continue;
		PUSH(rendering->arena, &names, flag->name);
		rest &= ~flag->value;
	}
	return render_flag_names(rendering->arena, view, &names, rest);
}

const struct renderer field_names_renderer = { render_field, .is_optional = true, .is_bare = true };
