#include "output/pictures/flame_frames.h"

#include "output/encoding/format.h"

static void add_frame(struct buf *out, const struct stack_frame *frame)
{
	AUTO_BUF struct buf place = { 0 };
	if (!frame->symbol)
		format_nameless_code(&place, frame);
	format_name(out, frame->symbol ? frame->symbol : buf_string(&place));
	buf_char(out, '\n');
}

void format_flame_frames(struct buf *out, const struct hit *hit)
{
	if (hit->stack_note)
		buf_text(out, "[incomplete]\n");
	for (size_t i = hit->stack_depth; i-- > 0;)
		add_frame(out, &hit->stack[i]);
	if (!hit->stack_depth && hit->where) {
		add_frame(out, hit->where);
	} else if (!hit->stack_depth) {
		format_label(out, hit->site);
		buf_char(out, '\n');
	}
}
