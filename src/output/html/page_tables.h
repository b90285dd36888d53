/* A page's tables and histograms are those of `report --format json`, from a sink of its own that writes to memory. */
#pragma once

#include "output/encoding/stream.h"

struct page_tables {
	struct sink *sink; /* to be given the records */
	int fd;
	bool is_overview; /* nobody has asked for it, so a key that no site has is no error */
};

typedef VEC(struct page_tables) page_reports;

/* Starts those that the options ask for, if any, and the overview: each probe's count and durations. */
struct error *page_tables_start(struct arena *arena, page_reports *reports, const struct output_options *options,
                                const struct run_info *run);
/* Ends the sink. After an error about a key, the tables can still be written. */
struct error *page_tables_end(struct page_tables *tables, const struct run_totals *totals);
struct error *page_tables_write(const struct page_tables *tables, struct stream *stream);
void page_tables_free(struct page_tables *tables);
