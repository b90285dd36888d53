#include "output/tables/report.h"

#include "base/text.h"
#include "output/tables/histogram_write.h"

enum { EXACT_VALUES = 1 << 18, FEWEST_EXACT_VALUES = 1 << 10 };

static struct histogram *histogram_for(struct report *report, const char *probe, enum histogram_unit unit)
{
	for (size_t i = report->histograms.count; i-- > 0;)
		if (report->histograms.items[i]->unit == unit && same_text(report->histograms.items[i]->probe, probe))
			return report->histograms.items[i];
	struct histogram *histogram = ARENA_NEW(&report->arena, struct histogram);
	*histogram = (struct histogram){ .key = report->hist_key.name, .probe = probe, .unit = unit };
	PUSH(&report->arena, &report->histograms, histogram);
	return histogram;
}

static void update_histograms(struct report *report, size_t first_new_site)
{
	struct key *key = &report->hist_key;
	key_update(&report->arena, key, &report->sites);
	for (size_t i = first_new_site; i < report->sites.count; i++) {
		const struct shape *shape = key_number_shape(key, i);
		if (shape)
			report->site_counts.items[i].histogram =
				histogram_for(report, report->sites.items[i].site->probe, key_unit(key, shape));
	}
	FOR_EACH(histogram, &report->histograms)
		(*histogram)->value_limit = MAX(EXACT_VALUES / report->histograms.count, FEWEST_EXACT_VALUES);
}

void report_add_sites(struct report *report, const struct site_info *const *sites, size_t count)
{
	struct arena *arena = &report->arena;
	size_t first = report->sites.count;
	for (size_t i = 0; i < count; i++) {
		site_fields_add(arena, &report->sites, sites[i]);
		PUSH(arena, &report->site_counts, (struct site_counts){ 0 });
		report->has_samplers |= sites[i]->kind == HIT_SAMPLE;
		report->has_probes |= sites[i]->kind != HIT_SAMPLE;
		report->has_spans |= sites[i]->kind == HIT_SPAN;
		report->has_globs |= sites[i]->shows_place || (sites[i]->func && text_is_glob(sites[i]->probe));
	}
	table_update(&report->hits, arena, &report->sites);
	table_update(&report->samples, arena, &report->sites);
	if (report->hist_key.name)
		update_histograms(report, first);
	FOR_EACH(key, &report->named_keys)
		if ((*key)->hides_value)
			note(report->options->notes,
			     "'%s' means the key, though a probe that came later records such a value; that is args.%s",
			     (*key)->name, (*key)->name);
}

static struct error *set_keys(struct report *report, struct table *table, const char *names, const char *host)
{
	TRY(table_set_keys(table, &report->arena, names));
	FOR_EACH(key, &table->keys)
		key->host = host;
	return NULL;
}

static void list_named_keys(struct report *report)
{
	FOR_EACH(key, &report->hits.keys)
		PUSH(&report->arena, &report->named_keys, key);
	if (table_has_statistics(&report->hits))
		PUSH(&report->arena, &report->named_keys, &report->hits.measured);
	if (report->hist_key.name)
		PUSH(&report->arena, &report->named_keys, &report->hist_key);
	FOR_EACH(key, &report->named_keys)
		if (!report->options->counts_unfinished || (*key)->kind != KEY_CPU) /* they never have one */
			PUSH(&report->arena, &report->lacking, *key);
}

struct error *report_start(struct report *report, const struct output_options *options, const struct run_info *run)
{
	report->options = options;
	report->is_empty = true;
	report->hits = (struct table){ .counted = "hits", .json = options->format == OUTPUT_JSON };
	report->samples = (struct table){ .counted = "samples", .json = options->format == OUTPUT_JSON };
	if (options->sort)
		TRY(set_keys(report, &report->hits, options->sort, run->host));
	if (options->sort || options->summary)
		TRY(set_keys(report, &report->samples, options->sort ? options->sort : "symbol,dso", run->host));
	if (options->stats)
		report->hits.measured = key_named(options->stats);
	if (options->hist)
		report->hist_key = key_named(options->hist);
	list_named_keys(report);
	report_add_sites(report, run->sites, run->site_count);
	return NULL;
}

struct error *report_check_keys(const struct report *report)
{
	FOR_EACH(key, &report->hits.keys) {
		TRY(key_check(key, &report->sites));
		if (key->kind == KEY_WHY && !report->options->counts_unfinished)
			return error_hint(error_usage("only unfinished calls and spans have the key '%s'", key->name),
			                  "add --unfinished");
	}
	if (table_has_statistics(&report->hits))
		TRY(key_check_number(&report->hits.measured, &report->sites, "--stats"));
	return report->hist_key.name ? key_check_number(&report->hist_key, &report->sites, "--hist") : NULL;
}

struct error *report_check_hits(const struct report *report)
{
	bool has_counted = report->hit_count || report->sample_count;
	return has_counted && report->lacking.count ? key_lacking_error(report->lacking.items[0]) : NULL;
}

static void choose_default_keys(struct report *report)
{
	report->hits.keys.count = 0;
	PUSH(&report->arena, &report->hits.keys, key_named("probe"));
	if (report->has_globs)
		PUSH(&report->arena, &report->hits.keys, key_named("func"));
	table_update(&report->hits, &report->arena, &report->sites);
}

/*
 * Without --sort, the keys depend on whether any site is a glob's, and sites may come late. Counts by site can wait for
 * that until they are written. Statistics cannot, and go by the sites that there are at their first hit.
 */
static bool counts_by_site(const struct report *report)
{
	return !report->options->sort && !table_has_statistics(&report->hits);
}

static void update_default_keys(struct report *report)
{
	if (report->hits.keys.count != 1U + report->has_globs)
		choose_default_keys(report);
}

static void add_to_table(struct report *report, const struct hit *hit)
{
	if (hit->site->kind == HIT_SAMPLE) {
		if (report->samples.keys.count)
			table_add(&report->samples, hit, 1);
	} else if (counts_by_site(report)) {
		report->site_counts.items[hit->site->index].hits++;
	} else {
		if (!report->options->sort && !report->hits.rows.total)
			update_default_keys(report);
		table_add(&report->hits, hit, 1);
	}
}

void report_add(struct report *report, const struct hit *hit)
{
	if ((hit->why_unfinished != NULL) != report->options->counts_unfinished)
		return;
	bool is_sample = hit->site->kind == HIT_SAMPLE;
	report->sample_count += is_sample;
	report->hit_count += !is_sample;
	report->is_empty = false;
	KEEP_IF(key, &report->lacking, key_is_lacking(*key, hit));
	add_to_table(report, hit);
	const struct key *key = &report->hist_key;
	struct histogram *histogram = report->site_counts.items[hit->site->index].histogram;
	struct value storage;
	if (histogram)
		histogram_add(histogram, key_number_shape(key, hit->site->index), key_value(key, hit, &storage));
	else if (key->name)
		report->without_hist_key += !is_sample;
}

static void fill_default_table(struct report *report)
{
	if (!report->hits.rows.total)
		update_default_keys(report);
	FOR_EACH(fields, &report->sites) {
		uint64_t *count = &report->site_counts.items[fields->site->index].hits;
		if (*count)
			table_add(&report->hits, &(struct hit){ .site = fields->site }, *count);
		*count = 0;
	}
}

static struct stream *begin_section(struct stream *stream, unsigned *sections)
{
	if ((*sections)++ && stream->options.format == OUTPUT_TEXT)
		buf_char(&stream->out, '\n');
	return stream;
}

struct error *report_write(struct report *report, uint64_t top, const struct interval *interval, struct stream *stream)
{
	const struct output_options *options = report->options;
	unsigned sections = 0;
	if (options->summary && !options->sort)
		fill_default_table(report);
	bool has_samples = report->has_samplers && !options->counts_unfinished;
	if ((options->summary || options->sort) && (report->has_probes || !has_samples))
		TRY(table_write(&report->hits, top, interval, begin_section(stream, &sections)));
	if ((options->summary || options->sort) && has_samples)
		TRY(table_write(&report->samples, top, interval, begin_section(stream, &sections)));
	FOR_EACH(each, &report->histograms) {
		const struct histogram *histogram = *each;
		bool is_idle = !histogram->values.total && !histogram->unavailable.total;
		if (!interval || !is_idle || report->histograms.count == 1)
			TRY(histogram_write(histogram, interval, begin_section(stream, &sections)));
	}
	return NULL;
}

void report_clear(struct report *report)
{
	table_clear(&report->hits);
	table_clear(&report->samples);
	FOR_EACH(histogram, &report->histograms)
		histogram_clear(*histogram);
	report->is_empty = true;
}

void report_free(struct report *report)
{
	report_clear(report);
	table_free(&report->hits);
	table_free(&report->samples);
	arena_free(&report->arena);
}
