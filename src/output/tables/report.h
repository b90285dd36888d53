/* The tables and histograms that the options ask for, over a run or over one interval of it. */
#pragma once

#include "output/tables/histogram.h"
#include "output/tables/table_write.h"

struct site_counts {
	uint64_t hits;
	struct histogram *histogram; /* or NULL */
};

/* It starts zeroed. */
struct report {
	const struct output_options *options;
	struct arena arena;
	site_fields_list sites;
	VEC(struct site_counts) site_counts; /* by site */
	bool has_probes, has_samplers, has_spans, has_globs;
	/* A sample is not a hit, so they never share a hundred percent. A table without keys counts nothing. */
	struct table hits, samples;
	struct key hist_key;                                /* without a name if there is no --hist */
	VEC(struct histogram *) histograms;                 /* one for each probe that has the key */
	VEC(const struct key *) named_keys;                 /* by the options */
	VEC(const struct key *) lacking;                    /* those that no hit has had so far; see key_is_lacking */
	uint64_t hit_count, sample_count, without_hist_key; /* of the whole run */
	bool is_empty;
};

struct error *report_start(struct report *report, const struct output_options *options, const struct run_info *run);
void report_add_sites(struct report *report, const struct site_info *const *sites, size_t count);
/* Fails if the sites so far cannot give some key; and if the hits so far have not. */
struct error *report_check_keys(const struct report *report);
struct error *report_check_hits(const struct report *report);

/* Passes over the finished or the unfinished, as the options say. */
void report_add(struct report *report, const struct hit *hit);
/* As table_write. Text has a blank line between one table or histogram and the next. */
struct error *report_write(struct report *report, uint64_t top, const struct interval *interval, struct stream *stream);
/* Empties the tables and histograms. */
void report_clear(struct report *report);
void report_free(struct report *report);
