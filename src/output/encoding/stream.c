#include "output/encoding/stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static int why_write_stopped(ssize_t written)
{
	if (written < 0)
		return errno;
	/* A signal that comes after the first byte gives a short write in place of an error. */
	return written ? EINTR : EIO;
}

/* Returns 0 if another try makes sense, else an errno. */
static int prepare_retry(const struct output_options *options, int cause, uint64_t moved_at)
{
	enum { PATIENCE_MS = 100 };
	if (cause == EAGAIN) {
		struct pollfd writable = { .fd = options->fd, .events = POLLOUT };
		if (poll(&writable, 1, PATIENCE_MS) > 0)
			return 0;
	} else if (cause != EINTR) {
		return cause;
	}
	return options->interrupted && options->interrupted(options->context, monotonic_ns() - moved_at) ? EINTR : 0;
}

static struct error *call_on_start_once(struct output_options *options)
{
	struct error *error = options->on_start ? options->on_start(options->start_context) : NULL;
	options->on_start = NULL;
	return error;
}

struct error *stream_flush(struct stream *stream)
{
	const struct output_options *options = &stream->options;
	TRY(call_on_start_once(&stream->options)); /* a sink may write as it starts */
	size_t size = stream->out.length;
	stream->out.length = 0;
	uint64_t moved_at = monotonic_ns();
	for (size_t done = 0; done < size;) {
		ssize_t written = write(options->fd, stream->out.data + done, size - done);
		if (written > 0) {
			done += (size_t)written;
			moved_at = monotonic_ns();
		}
		if (done == size)
			break;
		int code = prepare_retry(options, why_write_stopped(written), moved_at);
		if (code)
			return error_errno(code, "cannot write to %s", options->name ? options->name : "the output");
	}
	return NULL;
}

static struct error *ignore_note(struct sink *sink, uint64_t ns, const char *text)
{
	(void)sink, (void)ns, (void)text;
	return NULL;
}

static struct error *start(struct sink *sink, const struct run_info *run)
{
	struct stream *stream = stream_of(sink);
	TRY(stream->start ? stream->start(sink, run) : sink->add_sites(sink, run->sites, run->site_count));
	return call_on_start_once(&stream->options);
}

static struct error *flush(struct sink *sink)
{
	return stream_flush(stream_of(sink));
}

void stream_free(struct stream *stream)
{
	buf_free(&stream->out);
	arena_free(&stream->arena);
}

struct sink *stream_init(struct stream *stream, const struct sink *methods, const struct output_options *options)
{
	stream->options = *options;
	stream->sink = *methods;
	stream->start = methods->start;
	stream->sink.start = start;
	if (!methods->note)
		stream->sink.note = ignore_note;
	if (!methods->flush)
		stream->sink.flush = flush;
	return &stream->sink;
}
