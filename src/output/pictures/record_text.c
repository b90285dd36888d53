#include "output/pictures/record_text.h"

#include "output/encoding/format.h"

static void add_value(struct buf *out, const struct shape *shape, const struct value *value, bool colour)
{
	colour &= value->missing;
	buf_text(out, colour ? PAINT_YELLOW : "");
	format_value(out, shape, value);
	buf_text(out, colour ? PAINT_PLAIN : "");
}

static void add_arguments(struct buf *out, const struct hit *hit, const char *separator, bool colour)
{
	for (size_t i = 0; i < hit->site->arg_count; i++) {
		const struct shape *shape = hit->site->args[i];
		buf_text(out, i ? separator : "");
		if (shape->name) {
			buf_text(out, colour ? PAINT_CYAN : "");
			format_name(out, shape->name);
			buf_text(out, colour ? PAINT_PLAIN "=" : "=");
		}
		add_value(out, shape, &hit->args[i], colour);
	}
}

void format_record_values(struct buf *out, const struct hit *hit, bool colour)
{
	if (hit->site->kind == HIT_SAMPLE && hit->where) {
		buf_char(out, ' ');
		format_frame(out, hit->where);
	}
	if (hit->site->kind != HIT_CALL) {
		buf_text(out, hit->site->arg_count ? " " : "");
		add_arguments(out, hit, " ", colour);
		return;
	}
	buf_char(out, '(');
	add_arguments(out, hit, ", ", colour);
	buf_char(out, ')');
	if (hit->site->retval && !hit->why_unfinished) {
		buf_text(out, " = ");
		add_value(out, hit->site->retval, hit->retval, colour);
	}
}
