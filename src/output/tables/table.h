/* Counts of hits by a list of keys, perhaps with the statistics of a number for each row. */
#pragma once

#include "output/encoding/json_value.h"
#include "output/tables/key.h"
#include "output/tables/statistics.h"
#include "output/tables/tally.h"

struct table {
	const char *counted; /* "hits" or "samples" */
	bool json;
	VEC(struct key) keys;
	/*
	 * A row's key is its cells as they will be written: as JSON members, or with tabs between them and a line for
	 * each frame of a stack. Its extra bytes are its statistics.
	 */
	struct tally rows;
	struct buf row;
	struct remarks remarks;

	struct key measured; /* without a name if there is no --stats */
	enum histogram_unit unit;
	struct statistics other_statistics; /* of the keys that got no row */
	size_t statistics_bytes;
	struct tally unmeasured; /* by the reason */
};

/* `names` has commas between the keys. */
struct error *table_set_keys(struct table *table, struct arena *arena, const char *names);
/* Makes its keys ready for the hits of all these sites. */
void table_update(struct table *table, struct arena *arena, const site_fields_list *sites);
/* With statistics, `count` must be 1. */
void table_add(struct table *table, const struct hit *hit, uint64_t count);
/* Forgets the rows, and keeps the keys. */
void table_clear(struct table *table);
void table_free(struct table *table);

static inline bool table_has_statistics(const struct table *table)
{
	return table->measured.name != NULL;
}
