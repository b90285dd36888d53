#include "output/tables/intervals.h"

/* Recordings that are read as one may lie years apart. */
enum { MOST_EMPTY_INTERVALS = 100 };

struct intervals intervals_of(struct report *report, struct stream *stream, const struct run_info *run)
{
	return (struct intervals){
		.report = report, .stream = stream, .run = run, .current.length_ns = stream->options.interval_ns
	};
}

void intervals_go_live(struct intervals *intervals)
{
	const struct output_options *options = &intervals->stream->options;
	if (options->format == OUTPUT_TEXT && screen_is_possible(options->fd))
		screen_open(&intervals->screen, intervals->stream);
}

static void add_heading(struct intervals *intervals)
{
	const struct interval *interval = &intervals->current;
	struct buf *out = &intervals->stream->out;
	format_timestamp(out, &intervals->timestamps, interval->ns);
	buf_text(out, " to ");
	if (interval->is_partial)
		buf_text(out, "the end");
	else
		format_timestamp(out, &intervals->timestamps, interval->ns + interval->length_ns);
	if (interval->lost)
		buf_printf(out, " <%" PRIu64 " lost>", interval->lost);
	buf_char(out, '\n');
}

static struct error *write_rows(struct intervals *intervals, uint64_t top)
{
	if (intervals->stream->options.format == OUTPUT_TEXT)
		add_heading(intervals);
	return report_write(intervals->report, top, &intervals->current, intervals->stream);
}

/* Rows differ in height, so the frame is made again with fewer until it fits. One that cannot is cut by the screen. */
static struct error *show(struct intervals *intervals)
{
	struct stream *stream = intervals->stream;
	uint64_t room = MAX(screen_room(&intervals->screen), 1);
	uint64_t top = stream->options.top ? MIN(stream->options.top, room) : room;
	uint64_t fewest = MAX(room / 4, 1);
	for (;;) {
		TRY(write_rows(intervals, top));
		size_t lines = count_lines(&stream->out);
		if (lines <= room || top <= fewest)
			return screen_show(&intervals->screen);
		stream->out.length = 0;
		top = MAX(top * room / lines, fewest);
	}
}

static struct error *write_current(struct intervals *intervals)
{
	struct stream *stream = intervals->stream;
	/* Not sooner: a sink is also started on trial, to check its keys before the run has a time. */
	if (!intervals->has_written)
		TRY(timestamps_start(&intervals->timestamps,
		                     stream->options.time_style == TIME_WALL ? TIME_WALL : TIME_RELATIVE,
		                     intervals->run));
	if (intervals->screen.stream) {
		TRY(show(intervals));
	} else {
		if (intervals->has_written && stream->options.format == OUTPUT_TEXT)
			buf_char(&stream->out, '\n');
		TRY(write_rows(intervals, stream->options.top));
	}
	intervals->has_written = true;
	intervals->current.lost = 0;
	report_clear(intervals->report);
	return NULL;
}

static bool is_empty(const struct intervals *intervals)
{
	return intervals->report->is_empty && !intervals->current.lost;
}

struct error *intervals_pass(struct intervals *intervals, uint64_t ns)
{
	struct interval *current = &intervals->current;
	while (ns >= current->ns && ns - current->ns >= current->length_ns) {
		uint64_t over = (ns - current->ns) / current->length_ns;
		bool skips = is_empty(intervals) && over > MOST_EMPTY_INTERVALS;
		TRY(write_current(intervals));
		current->ns += (skips ? over : 1) * current->length_ns;
	}
	return NULL;
}

struct error *intervals_finish(struct intervals *intervals)
{
	intervals->current.is_partial = true;
	if (!intervals->has_written || !is_empty(intervals))
		TRY(write_current(intervals));
	return screen_close(&intervals->screen);
}
