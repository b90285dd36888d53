#include "output/tables/report_sink.h"

#include "base/text.h"
#include "output/tables/histogram_write.h"
#include "output/tables/table.h"

enum { EXACT_VALUES = 1 << 18, FEWEST_EXACT_VALUES = 1 << 10, PROGRESS_PERIOD_NS = 200000000 };

struct site_counts {
	uint64_t hits;
	struct histogram *histogram; /* or NULL */
};

struct report_sink {
	struct stream stream;
	site_fields_list sites;
	VEC(struct site_counts) site_counts; /* by site */
	bool has_probes, has_samplers, has_globs;
	bool keys_are_checked;
	/* A sample is not a hit, so they never share a hundred percent. A table without keys counts nothing. */
	struct table hits, samples;
	struct key hist_key;                /* without a name if there is no --hist */
	VEC(struct histogram *) histograms; /* one for each probe that has the key */
	uint64_t hit_count, sample_count, lost;
	uint64_t without_hist_key;
	uint64_t progress_shown_ns; /* 0 when none shows */
	bool has_written;
};

static struct report_sink *report_sink_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct report_sink, stream.sink);
}

static enum histogram_unit unit_of(const struct key *key, const struct shape *shape)
{
	if (key->kind == KEY_DURATION)
		return UNIT_NANOSECONDS;
	if (shape->kind != SHAPE_FLOAT)
		return UNIT_INTEGER;
	return shape->size == sizeof(float) ? UNIT_FLOAT : UNIT_DOUBLE;
}

static struct histogram *histogram_for(struct report_sink *report, const char *probe, enum histogram_unit unit)
{
	for (size_t i = report->histograms.count; i-- > 0;)
		if (report->histograms.items[i]->unit == unit && same_text(report->histograms.items[i]->probe, probe))
			return report->histograms.items[i];
	struct histogram *histogram = ARENA_NEW(&report->stream.arena, struct histogram);
	*histogram = (struct histogram){ .key = report->hist_key.name, .probe = probe, .unit = unit };
	PUSH(&report->stream.arena, &report->histograms, histogram);
	return histogram;
}

static void update_histograms(struct report_sink *report, size_t first_new_site)
{
	struct key *key = &report->hist_key;
	key_update(&report->stream.arena, key, &report->sites);
	for (size_t i = first_new_site; i < report->sites.count; i++) {
		const struct field *field = key->routes.items[i].field;
		if (field && histogram_takes(field->shape))
			report->site_counts.items[i].histogram =
				histogram_for(report, report->sites.items[i].site->probe, unit_of(key, field->shape));
	}
	FOR_EACH(histogram, &report->histograms)
		(*histogram)->value_limit = MAX(EXACT_VALUES / report->histograms.count, FEWEST_EXACT_VALUES);
}

static struct error *report_add_sites(struct sink *sink, const struct site_info *const *sites, size_t count)
{
	struct report_sink *report = report_sink_of(sink);
	struct arena *arena = &report->stream.arena;
	size_t first = report->sites.count;
	for (size_t i = 0; i < count; i++) {
		site_fields_add(arena, &report->sites, sites[i]);
		PUSH(arena, &report->site_counts, (struct site_counts){ 0 });
		report->has_samplers |= sites[i]->kind == HIT_SAMPLE;
		report->has_probes |= sites[i]->kind != HIT_SAMPLE;
		report->has_globs |= sites[i]->func && text_is_glob(sites[i]->probe);
	}
	table_update(&report->hits, arena, &report->sites);
	table_update(&report->samples, arena, &report->sites);
	if (report->hist_key.name)
		update_histograms(report, first);
	return NULL;
}

static struct error *check_keys(const struct report_sink *report)
{
	FOR_EACH(key, &report->hits.keys)
		TRY(key_check(key, &report->sites));
	const struct key *key = &report->hist_key;
	if (!key->name || report->histograms.count)
		return NULL;
	TRY(key_check(key, &report->sites));
	return error_hint(error_usage("--hist needs a number, and '%s' is not one", key->name),
	                  "'--sort %s' counts each of its values", key->name);
}

static struct error *report_start(struct sink *sink, const struct run_info *run)
{
	struct report_sink *report = report_sink_of(sink);
	const struct output_options *options = &report->stream.options;
	struct arena *arena = &report->stream.arena;
	report->hits = (struct table){ .counted = options->counts_unfinished ? "unfinished" : "hits",
		                       .json = options->format == OUTPUT_JSON };
	report->samples = (struct table){ .counted = "samples", .json = options->format == OUTPUT_JSON };
	if (options->sort)
		TRY(table_set_keys(&report->hits, arena, options->sort));
	if (options->sort || options->summary)
		TRY(table_set_keys(&report->samples, arena, options->sort ? options->sort : "symbol,dso"));
	if (options->hist)
		report->hist_key = key_named(options->hist);
	TRY(report_add_sites(sink, run->sites, run->site_count));
	report->keys_are_checked = !run->more_sites;
	return report->keys_are_checked ? check_keys(report) : NULL;
}

static struct error *report_hit(struct sink *sink, const struct hit *hit)
{
	struct report_sink *report = report_sink_of(sink);
	if ((hit->why_unfinished != NULL) != report->stream.options.counts_unfinished)
		return NULL;
	bool is_sample = hit->site->kind == HIT_SAMPLE;
	report->sample_count += is_sample;
	report->hit_count += !is_sample;
	struct site_counts *counts = &report->site_counts.items[hit->site->index];
	counts->hits += !is_sample;
	struct table *table = is_sample ? &report->samples : &report->hits;
	if (table->keys.count)
		table_add(table, hit, 1);
	if (!report->hist_key.name)
		return NULL;
	struct value storage;
	if (counts->histogram)
		histogram_add(counts->histogram, report->hist_key.routes.items[hit->site->index].field->shape,
		              key_value(&report->hist_key, hit, &storage));
	else
		report->without_hist_key += !is_sample;
	return NULL;
}

static struct error *report_lost(struct sink *sink, uint64_t ns, uint64_t count)
{
	(void)ns;
	report_sink_of(sink)->lost += count;
	return NULL;
}

static struct error *show_progress(struct sink *sink)
{
	struct report_sink *report = report_sink_of(sink);
	uint64_t now = monotonic_ns();
	if (report->progress_shown_ns && now - report->progress_shown_ns < PROGRESS_PERIOD_NS)
		return NULL;
	report->progress_shown_ns = now;
	AUTO_BUF struct buf line = { 0 };
	struct run_totals so_far = { .hits = report->hit_count, .lost = report->lost, .samples = report->sample_count };
	format_counts(&line, &so_far);
	buf_text(&line, " so far");
	note_progress(report->stream.options.notes, buf_string(&line));
	return NULL;
}

static void hide_progress(struct report_sink *report)
{
	if (report->progress_shown_ns)
		note_progress(report->stream.options.notes, NULL);
	report->progress_shown_ns = 0;
}

static struct stream *begin_section(struct report_sink *report)
{
	if (report->has_written && report->stream.options.format == OUTPUT_TEXT)
		buf_char(&report->stream.out, '\n');
	report->has_written = true;
	return &report->stream;
}

/* The tables may be kept apart from standard error, so they say themselves what they lack. */
static void add_text_omissions(struct report_sink *report, const struct run_totals *totals, bool complete)
{
	const struct {
		uint64_t count;
		const char *what;
	} omissions[] = {
		{ totals->lost, "lost" },
		{ totals->lost_samples, "lost among the samples" },
		{ totals->unjudged, "whose condition could not be judged" },
		{ totals->unpaired -
		          (report->stream.options.counts_unfinished ? MIN(report->hit_count, totals->unpaired) : 0),
		  "without both a call and a return" },
		{ report->without_hist_key, "from probes without such a number for the histogram" },
	};
	AUTO_BUF struct buf lines = { 0 };
	for (size_t i = 0; i < COUNT_OF(omissions); i++)
		if (omissions[i].count)
			buf_printf(&lines, "not counted: %" PRIu64 " %s\n", omissions[i].count, omissions[i].what);
	if (!complete)
		buf_text(&lines, "not counted: whatever came after the recording was cut short\n");
	if (lines.length)
		buf_add(&begin_section(report)->out, lines.data, lines.length);
}

static void add_json_totals(struct report_sink *report, const struct run_totals *totals, bool complete)
{
	struct buf *out = &report->stream.out;
	json_open_object(out, NULL);
	json_put_string(out, "type", "end");
	json_put_bool(out, "complete", complete);
	if (complete) {
		json_put_totals(out, totals);
	} else {
		json_put_unsigned(out, "hits", report->hit_count);
		json_put_unsigned(out, "lost", report->lost);
	}
	if (report->hist_key.name)
		json_put_unsigned(out, "not_in_histograms", report->without_hist_key);
	json_close_object(out);
	buf_char(out, '\n');
}

/* Without --sort, the keys for hits depend on all the sites, which are known only now. They need no more than those. */
static struct error *count_hits_by_probe(struct report_sink *report)
{
	struct arena *arena = &report->stream.arena;
	TRY(table_set_keys(&report->hits, arena, report->has_globs ? "probe,func" : "probe"));
	table_update(&report->hits, arena, &report->sites);
	FOR_EACH(fields, &report->sites) {
		uint64_t count = report->site_counts.items[fields->site->index].hits;
		if (count)
			table_add(&report->hits, &(struct hit){ .site = fields->site }, count);
	}
	return NULL;
}

static struct error *write_tables(struct report_sink *report)
{
	if (!report->stream.options.sort)
		TRY(count_hits_by_probe(report));
	if (report->has_probes || !report->has_samplers)
		TRY(table_write(&report->hits, begin_section(report)));
	return report->has_samplers ? table_write(&report->samples, begin_section(report)) : NULL;
}

static struct error *report_end(struct sink *sink, const struct run_totals *totals)
{
	struct report_sink *report = report_sink_of(sink);
	hide_progress(report);
	if (report->stream.options.summary || report->stream.options.sort)
		TRY(write_tables(report));
	FOR_EACH(histogram, &report->histograms)
		TRY(histogram_write(*histogram, begin_section(report)));
	struct run_totals seen = { .lost = report->lost };
	if (report->stream.options.format == OUTPUT_JSON)
		add_json_totals(report, totals ? totals : &seen, totals != NULL);
	else
		add_text_omissions(report, totals ? totals : &seen, totals != NULL);
	TRY(stream_flush(&report->stream));
	return report->keys_are_checked ? NULL : check_keys(report);
}

static void report_destroy(struct sink *sink)
{
	struct report_sink *report = report_sink_of(sink);
	hide_progress(report);
	table_free(&report->hits);
	table_free(&report->samples);
	FOR_EACH(histogram, &report->histograms)
		histogram_free(*histogram);
	stream_free(&report->stream);
	free(report);
}

struct sink *report_sink_new(const struct output_options *options)
{
	static const struct sink methods = { .start = report_start,
		                             .add_sites = report_add_sites,
		                             .hit = report_hit,
		                             .lost = report_lost,
		                             .flush = show_progress,
		                             .end = report_end,
		                             .destroy = report_destroy };
	struct report_sink *report = xalloc(sizeof(*report));
	return stream_init(&report->stream, &methods, options);
}
