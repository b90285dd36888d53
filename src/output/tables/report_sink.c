#include "output/tables/report_sink.h"

#include "base/text.h"
#include "output/encoding/running_count.h"
#include "output/tables/intervals.h"

struct report_sink {
	struct stream stream;
	struct report report;
	struct intervals intervals;
	bool keys_are_checked, is_live;
	uint64_t out_of_order; /* records of an interval that was over */
	struct running_count progress;
};

static struct report_sink *report_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct report_sink, stream.sink);
}

static bool has_intervals(const struct report_sink *self)
{
	return self->stream.options.interval_ns != 0;
}

static struct error *on_start(struct sink *sink, const struct run_info *run)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(report_start(&self->report, &self->stream.options, run));
	self->keys_are_checked = !run->more_sites;
	self->intervals = intervals_of(&self->report, &self->stream, run);
	return self->keys_are_checked ? report_check_keys(&self->report) : NULL;
}

static struct error *on_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	report_add_sites(&report_sink_of(sink)->report, sites, count);
	return NULL;
}

static struct error *reach(struct report_sink *self, uint64_t ns)
{
	return has_intervals(self) ? intervals_pass(&self->intervals, ns) : NULL;
}

static struct error *on_hit(struct sink *sink, const struct hit *hit)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(reach(self, hit->ns));
	self->out_of_order += hit->ns < self->intervals.current.ns;
	running_count_add(&self->progress, hit);
	report_add(&self->report, hit);
	return NULL;
}

static struct error *on_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	struct report_sink *self = report_sink_of(sink);
	TRY(reach(self, ns));
	self->progress.so_far.lost += count;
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
	if (!has_intervals(self))
		running_count_show(&self->progress, self->stream.options.notes);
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
		{ totals->unpaired - MIN(totals->unpaired, unfinished),
		  self->report.has_spans ? "without both a beginning and an end" : "without both a call and a return" },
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
		json_put_unsigned(out, "hits", totals->hits);
		json_put_unsigned(out, "lost", totals->lost);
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
	running_count_hide(&self->progress, self->stream.options.notes);
	TRY(write_last_tables(self));
	const struct run_totals *known = totals ? totals : &self->progress.so_far;
	bool complete = totals && !totals->is_partial;
	if (self->stream.options.format == OUTPUT_JSON)
		add_json_totals(self, known, complete);
	else
		add_text_omissions(self, known, complete);
	TRY(stream_flush(&self->stream));
	if (!self->keys_are_checked)
		TRY(report_check_keys(&self->report));
	return report_check_hits(&self->report);
}

static void on_destroy(struct sink *sink)
{
	struct report_sink *self = report_sink_of(sink);
	running_count_hide(&self->progress, self->stream.options.notes);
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
