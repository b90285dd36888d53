/* A table as columns of text, or as one line of JSON. */
#pragma once

#include "output/encoding/stream.h"
#include "output/tables/table.h"

/* The part of a run that some tables count. */
struct interval {
	uint64_t ns, length_ns;
	uint64_t lost;
	bool is_partial; /* the run ended within it */
};

/* Writes the first `top` rows, or all for 0, and what the others hold together. `interval` may be NULL. */
struct error *table_write(struct table *table, uint64_t top, const struct interval *interval, struct stream *stream);

/* These are for histograms too. */

/* As " 12.50%". */
void format_share(struct buf *out, uint64_t count, uint64_t total);
/* Its members, or nothing for NULL. */
void json_put_interval(struct buf *out, const struct interval *interval);
/* The members "unavailable" and "reasons", from a tally by the reason. */
void json_put_reasons(struct buf *out, const struct tally *unavailable);
