#include "output/tables/report_sink.h"

#include "base/text.h"
#include "output/tables/intervals.h"

enum { PROGRESS_PERIOD_NS = 200000000 };

struct report_sink {
	struct stream stream;
	struct report report;
	struct intervals intervals; /* zeroed without --interval */
	bool keys_are_checked, is_live;
	uint64_t lost;
	uint64_t out_of_order;      /* records of an interval that was over */
	uint64_t progress_shown_ns; /* 0 when none shows */
};

static struct report_sink *report_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct report_sink, stream.sink);
}

static bool has_intervals(const struct report_sink *self)
{
	return self->stream.options.interval_ns != 0;
}

static void show_progress(struct report_sink *self)
{
	uint64_t now = monotonic_ns();
	if (self->progress_shown_ns && now - self->progress_shown_ns < PROGRESS_PERIOD_NS)
		return;
	self->progress_shown_ns = now;
	AUTO_BUF struct buf line = { 0 };
	struct run_totals so_far = { .hits = self->report.hit_count,
		                     .lost = self->lost,
		                     .samples = self->report.sample_count };
	format_counts(&line, &so_far);
	buf_text(&line, " so far");
	note_progress(self->stream.options.notes, buf_string(&line));
}

static void hide_progress(struct report_sink *self)
{
	if (self->progress_shown_ns)
		note_progress(self->stream.options.notes, NULL);
	self->progress_shown_ns = 0;
}

static struct error *on_start(struct sink *sink, const struct run_info *run)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(report_start(&self->report, &self->stream.options, run));
	self->keys_are_checked = !run->more_sites;
	if (self->keys_are_checked)
		TRY(report_check_keys(&self->report));
	return has_intervals(self) ? intervals_start(&self->intervals, &self->report, &self->stream, run) : NULL;
}

static struct error *on_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	report_add_sites(&report_sink_of(sink)->report, sites, count);
	return NULL;
}

static struct error *reach(struct report_sink *self, uint64_t ns)
{
	if (!has_intervals(self) || !interval_is_over(&self->intervals.current, ns))
		return NULL;
	hide_progress(self);
	return intervals_pass(&self->intervals, ns);
}

static struct error *on_hit(struct sink *sink, const struct hit *hit)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(reach(self, hit->ns));
	self->out_of_order += hit->ns < self->intervals.current.ns;
	report_add(&self->report, hit);
	return NULL;
}

static struct error *on_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(reach(self, ns));
	self->lost += count;
	self->intervals.current.lost += count;
	return NULL;
}

static struct error *on_advance(struct sink *sink, uint64_t ns)
{
	struct report_sink *self = report_sink_of(sink);
	if (!self->is_live && has_intervals(self))
		intervals_go_live(&self->intervals);
	self->is_live = true;
	return reach(self, ns);
}

static struct error *on_flush(struct sink *sink)
{
	struct report_sink *self = report_sink_of(sink);
	if (self->intervals.screen.stream)
		return screen_refresh(&self->intervals.screen);
	if (!self->intervals.has_written)
		show_progress(self);
	return stream_flush(&self->stream);
}

/* The tables may be kept apart from standard error, so they say themselves what they lack. */
static void add_text_omissions(struct report_sink *self, const struct run_totals *totals, bool complete)
{
	uint64_t unfinished = self->stream.options.counts_unfinished ? self->report.hit_count : 0;
	const struct {
		uint64_t count;
		const char *what;
	} omissions[] = {
		{ totals->lost, "lost" },
		{ totals->lost_samples, "lost among the samples" },
		{ totals->unjudged, "whose condition could not be judged" },
		{ totals->unpaired - MIN(totals->unpaired, unfinished), "without both a call and a return" },
		{ self->report.without_hist_key, "from probes without such a number for the histogram" },
	};
	AUTO_BUF struct buf lines = { 0 };
	for (size_t i = 0; i < COUNT_OF(omissions); i++)
		if (omissions[i].count)
			buf_printf(&lines, "not counted: %" PRIu64 " %s\n", omissions[i].count, omissions[i].what);
	if (!complete)
		buf_printf(&lines, "not counted: whatever came after %s recording was cut short\n",
		           totals->is_partial ? "a" : "the");
	const struct output_options *options = &self->stream.options;
	if (lines.length && (options->summary || options->sort || self->report.histograms.count))
		buf_char(&self->stream.out, '\n');
	buf_add(&self->stream.out, lines.data, lines.length);
}

static void add_json_totals(struct report_sink *self, const struct run_totals *totals, bool complete)
{
	struct buf *out = &self->stream.out;
	json_open_object(out, NULL);
	json_put_string(out, "type", "end");
	json_put_bool(out, "complete", complete);
	if (complete || totals->is_partial) {
		json_put_totals(out, totals);
	} else {
		json_put_unsigned(out, "hits", self->report.hit_count);
		json_put_unsigned(out, "lost", self->lost);
	}
	if (self->report.hist_key.name)
		json_put_unsigned(out, "not_in_histograms", self->report.without_hist_key);
	json_close_object(out);
	buf_char(out, '\n');
}

static struct error *write_last_tables(struct report_sink *self)
{
	if (self->out_of_order)
		note(self->stream.options.notes,
		     "%" PRIu64 " record%s came after later ones, so %s in a later interval", self->out_of_order,
		     plural(self->out_of_order), self->out_of_order == 1 ? "it counts" : "they count");
	if (has_intervals(self))
		return intervals_finish(&self->intervals);
	TRY(report_check_hits(&self->report));
	return report_write(&self->report, self->stream.options.top, NULL, &self->stream);
}

static struct error *on_end(struct sink *sink, const struct run_totals *totals)
{
	struct report_sink *self = report_sink_of(sink);
	hide_progress(self);
	TRY(write_last_tables(self));
	struct run_totals seen = { .lost = self->lost };
	bool complete = totals && !totals->is_partial;
	if (self->stream.options.format == OUTPUT_JSON)
		add_json_totals(self, totals ? totals : &seen, complete);
	else
		add_text_omissions(self, totals ? totals : &seen, complete);
	TRY(stream_flush(&self->stream));
	if (!self->keys_are_checked)
		TRY(report_check_keys(&self->report));
	return report_check_hits(&self->report);
}

static void on_destroy(struct sink *sink)
{
	struct report_sink *self = report_sink_of(sink);
	hide_progress(self);
	error_free(screen_close(&self->intervals.screen)); /* it is open only after another error */
	report_free(&self->report);
	stream_free(&self->stream);
	free(self);
}

struct sink *report_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = on_start,
		                             .add_sites = on_sites,
		                             .hit = on_hit,
		                             .lost = on_lost,
		                             .advance = on_advance,
		                             .flush = on_flush,
		                             .end = on_end,
		                             .destroy = on_destroy };
	struct report_sink *self = xalloc(sizeof(*self));
	return stream_init(&self->stream, &methods, options);
}
