#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "output/sinks.h"

/* Returns 0 if another try makes sense, else an errno. */
static int prepare_retry(const struct output_options *options, int cause)
{
	enum { PATIENCE_MS = 100 };
	if (cause == EAGAIN) {
		struct pollfd writable = { .fd = options->fd, .events = POLLOUT };
		if (poll(&writable, 1, PATIENCE_MS) > 0)
			return 0;
	} else if (cause != EINTR) {
		return cause;
	}
	return options->interrupted && options->interrupted(options->context) ? EINTR : 0;
}

struct error *stream_flush(struct sink *sink)
{
	struct stream *stream = (struct stream *)sink;
	const struct output_options *options = &stream->options;
	size_t size = stream->out.length;
	stream->out.length = 0;
	for (size_t done = 0; done < size;) {
		ssize_t written = write(options->fd, stream->out.data + done, size - done);
		if (written > 0)
			done += (size_t)written;
		int code = done == size ? 0 : prepare_retry(options, written < 0 ? errno : written ? EINTR : EIO);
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
	struct stream *stream = (struct stream *)sink;
	if (stream->options.on_start)
		TRY(stream->options.on_start(stream->options.start_context));
	return stream->start(sink, run);
}

void stream_destroy(struct sink *sink)
{
	struct stream *stream = (struct stream *)sink;
	buf_free(&stream->out);
	arena_free(&stream->arena);
	free(stream);
}

struct sink *stream_new(size_t size, const struct sink *methods, const struct output_options *options)
{
	struct stream *stream = xalloc(size);
	stream->options = *options;
	stream->sink = *methods;
	stream->start = methods->start;
	stream->sink.start = start;
	if (!methods->note)
		stream->sink.note = ignore_note;
	if (!methods->flush)
		stream->sink.flush = stream_flush;
	if (!methods->destroy)
		stream->sink.destroy = stream_destroy;
	return &stream->sink;
}
