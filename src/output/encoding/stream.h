/* The part that every sink has: a buffer of whole lines, written to the output's descriptor. */
#pragma once

#include "base/buf.h"
#include "output/encoding/options.h"
#include "value/hit.h"

struct stream {
	struct sink sink;
	struct error *(*start)(struct sink *sink, const struct run_info *run); /* the sink's own */
	struct output_options options;
	struct buf out;
	bool is_held;       /* `out` is not written when it is full */
	struct arena arena; /* lives as long as the sink */
};

/* For a zeroed stream. Where `methods` has no start, note or flush, it gets the plain one. The plain start adds the
 * run's sites. */
struct sink *stream_init(struct stream *stream, const struct sink *methods, const struct output_options *options);
struct error *stream_flush(struct stream *stream);
void stream_free(struct stream *stream);

static inline struct stream *stream_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct stream, sink);
}

/* The only place where a full buffer is written, so that every write ends with a whole line. */
static inline struct error *stream_end_line(struct stream *stream)
{
	enum { FULL = 64 << 10 };
	buf_char(&stream->out, '\n');
	return stream->out.length >= FULL && !stream->is_held ? stream_flush(stream) : NULL;
}
