#include "output/encoding/record_text.h"

#include "output/encoding/format.h"
#include "output/encoding/schema.h"

static void add_value(struct buf *out, const struct shape *shape, const struct value *value, bool colour)
{
	paint_if(out, colour && value->missing, PAINT_YELLOW);
	format_value(out, shape, value);
	paint_if(out, colour && value->missing, PAINT_PLAIN);
}

static void add_arguments(struct buf *out, const struct hit *hit, bool colour)
{
	bool is_call = hit->site->kind == HIT_CALL, is_first = true;
	for (size_t i = 0; i < hit->site->arg_count; i++) {
		const struct shape *shape = hit->site->args[i];
		/* An unfinished record says once that it has nothing from its end. */
		if (hit->why_unfinished && same_text(hit->args[i].note, NOTE_UNFINISHED))
			continue;
		if (!is_call)
			buf_char(out, ' ');
		else if (!is_first)
			buf_text(out, ", ");
		is_first = false;
		if (shape->name) {
			paint_if(out, colour, PAINT_CYAN);
			format_name(out, shape->name);
			paint_if(out, colour, PAINT_PLAIN);
			buf_char(out, '=');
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
		add_arguments(out, hit, colour);
		return;
	}
	buf_char(out, '(');
	add_arguments(out, hit, colour);
	buf_char(out, ')');
	if (record_has_result(hit)) {
		buf_text(out, " = ");
		add_value(out, hit->site->retval, hit->retval, colour);
	}
}
