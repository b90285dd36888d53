#include "output/html/page.h"

#include "base/json_writer.h"

/* Within a script element, only a < can begin anything that HTML heeds. JSON has that sign only in strings. */
struct error *page_take_line(struct stream *stream, struct buf *json)
{
	const char *rest = buf_string(json);
	for (const char *sign; (sign = strchr(rest, '<')); rest = sign + 1) {
		buf_add(&stream->out, rest, (size_t)(sign - rest));
		buf_text(&stream->out, "\\u003c");
	}
	buf_text(&stream->out, rest);
	json->length = 0;
	return stream_end_line(stream);
}

void page_begin_line(struct buf *json, const char *type)
{
	json_open_object(json, NULL);
	json_put_string(json, "type", type);
}

struct error *page_end_line(struct stream *stream, struct buf *json)
{
	json_close_object(json);
	return page_take_line(stream, json);
}
