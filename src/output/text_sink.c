#include "output/text_sink.h"

#include "output/encoding/format.h"
#include "output/encoding/record_text.h"
#include "output/encoding/stream.h"
#include "output/encoding/timestamp.h"

/* "time comm/tid ", as the last hit had it. In a burst, many share a microsecond. */
struct line_start {
	uint64_t us;
	int32_t tid;
	struct buf comm, thread, time;
};

struct label {
	const char *text;
	size_t length;
};

struct text_sink {
	struct stream stream;
	VEC(struct label) labels; /* by site */
	struct line_start last;
	struct timestamps timestamps;
};

static struct text_sink *text_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct text_sink, stream.sink);
}

static inline void paint(struct stream *stream, const char *colour)
{
	paint_if(&stream->out, stream->options.colour, colour);
}

static struct error *text_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct text_sink *text = text_sink_of(sink);
	struct arena *arena = &text->stream.arena;
	AUTO_BUF struct buf label = { 0 };
	for (size_t i = 0; i < count; i++) {
		label.length = 0;
		paint_if(&label, text->stream.options.colour, PAINT_BOLD);
		format_label(&label, sites[i]);
		paint_if(&label, text->stream.options.colour, PAINT_PLAIN);
		PUSH(arena, &text->labels, { arena_strdup(arena, buf_string(&label)), label.length });
	}
	return NULL;
}

static struct error *text_start(struct sink *sink, const struct run_info *run)
{
	struct text_sink *text = text_sink_of(sink);
	TRY(timestamps_start(&text->timestamps, text->stream.options.time_style, run));
	return text_add_sites(sink, run->sites, run->site_count);
}

static void add_time(struct buf *out, struct text_sink *text, uint64_t ns)
{
	paint_if(out, text->stream.options.colour, PAINT_DIM);
	format_timestamp(out, &text->timestamps, ns);
	paint_if(out, text->stream.options.colour, PAINT_PLAIN);
	buf_char(out, ' ');
}

static void add_ending(struct stream *stream, const struct hit *hit)
{
	buf_char(&stream->out, ' ');
	if (hit->why_unfinished)
		paint(stream, PAINT_YELLOW);
	format_ending(&stream->out, hit);
	if (hit->why_unfinished)
		paint(stream, PAINT_PLAIN);
}

static void add_stack(struct stream *stream, const struct hit *hit)
{
	for (size_t i = 0; i < hit->stack_depth; i++) {
		buf_text(&stream->out, "\n    ");
		format_frame(&stream->out, &hit->stack[i]);
	}
	if (!hit->stack_note)
		return;
	buf_text(&stream->out, "\n    ");
	paint(stream, PAINT_YELLOW);
	buf_text(&stream->out, "<stack ends early: ");
	format_name(&stream->out, hit->stack_note);
	buf_char(&stream->out, '>');
	paint(stream, PAINT_PLAIN);
}

static void add_line_start(struct text_sink *text, const struct hit *hit)
{
	struct line_start *last = &text->last;
	const char *comm = hit->comm ? hit->comm : "?";
	if (!last->time.length || last->us != hit->ns / 1000 || text->timestamps.style != TIME_RELATIVE) {
		last->us = hit->ns / 1000;
		last->time.length = 0;
		add_time(&last->time, text, hit->ns);
	}
	if (!last->thread.length || last->tid != hit->tid || strcmp(last->comm.data, comm) != 0) {
		last->tid = hit->tid;
		last->comm.length = last->thread.length = 0;
		buf_add(&last->comm, comm, strlen(comm) + 1);
		format_comm(&last->thread, comm);
		buf_char(&last->thread, '/');
		buf_signed(&last->thread, hit->tid);
		buf_char(&last->thread, ' ');
	}
	buf_add(&text->stream.out, last->time.data, last->time.length);
	buf_add(&text->stream.out, last->thread.data, last->thread.length);
}

static struct error *text_hit(struct sink *sink, const struct hit *hit)
{
	struct text_sink *text = text_sink_of(sink);
	struct stream *stream = &text->stream;
	struct buf *out = &stream->out;
	add_line_start(text, hit);
	const struct label *label = &text->labels.items[hit->site->index];
	buf_add(out, label->text, label->length);
	format_record_values(out, hit, stream->options.colour);
	if (site_lasts(hit->site))
		add_ending(stream, hit);
	add_stack(stream, hit);
	return stream_end_line(stream);
}

static struct error *text_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct stream *stream = stream_of(sink);
	add_time(&stream->out, text_sink_of(sink), ns);
	paint(stream, PAINT_RED);
	buf_printf(&stream->out, "<%" PRIu64 " lost>", count);
	paint(stream, PAINT_PLAIN);
	return stream_end_line(stream);
}

static struct error *text_end(struct sink *sink, const struct run_totals *totals)
{
	(void)totals;
	return stream_flush(stream_of(sink));
}

static void text_destroy(struct sink *sink)
{
	struct text_sink *text = text_sink_of(sink);
	buf_free(&text->last.comm);
	buf_free(&text->last.thread);
	buf_free(&text->last.time);
	stream_free(&text->stream);
	free(text);
}

struct sink *text_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = text_start,
		                             .add_sites = text_add_sites,
		                             .hit = text_hit,
		                             .lost = text_lost,
		                             .end = text_end,
		                             .destroy = text_destroy };
	struct text_sink *text = xalloc(sizeof(*text));
	return stream_init(&text->stream, &methods, options);
}
