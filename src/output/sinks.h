/* The sinks behind output_open, and the buffered stream that each of them starts with. */
#pragma once

#include "output/output.h"

struct sink *text_sink_new(const struct output_options *options);
struct sink *json_sink_new(const struct output_options *options);
struct sink *perfetto_sink_new(const struct output_options *options);
struct sink *folded_sink_new(const struct output_options *options);
struct sink *report_sink_new(const struct output_options *options);

struct stream {
	struct sink sink;
	struct error *(*start)(struct sink *sink, const struct run_info *run); /* the sink's own */
	struct output_options options;
	struct buf out;
	struct arena arena; /* lives as long as the sink */
};

/* A zeroed sink of `size` bytes. Where `methods` has no note, flush or destroy, it gets the plain one. */
struct sink *stream_new(size_t size, const struct sink *methods, const struct output_options *options);
struct error *stream_flush(struct sink *sink);
void stream_destroy(struct sink *sink);

/* The only place where a full buffer is written, so that every write ends with a whole line. */
static inline struct error *stream_end_line(struct stream *stream)
{
	enum { FULL = 64 << 10 };
	buf_char(&stream->out, '\n');
	return stream->out.length >= FULL ? stream_flush(&stream->sink) : NULL;
}
