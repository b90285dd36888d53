/* What a record adds to the width of its stack, with --weight. */
#pragma once

#include "output/encoding/format.h"
#include "output/encoding/options.h"
#include "output/tables/key.h"

/* Integers are summed apart from floats, and so exactly. */
struct weight {
	uint128 whole;
	double real;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->whole += more.whole;
	sum->real += more.real;
}

/* In digits, without an exponent, which flamegraph.pl would not read. */
void format_weight(struct buf *out, struct weight weight);

/* Why a record has no weight. */
enum weightless { WEIGHT_NOT_RECORDED, WEIGHT_UNAVAILABLE, WEIGHT_NEGATIVE, WEIGHT_TOO_LARGE, WEIGHTLESS_COUNT };

/* It lives in the arena that it is given. Without --weight its key has no name, and every weight is zero. */
struct weigher {
	struct arena *arena;
	struct key key;
	site_fields_list sites;
	uint64_t weightless[WEIGHTLESS_COUNT];
	const char *first_reason; /* of an unavailable value */
};

/* Fails if no site has such a number, and none can come. */
struct error *weigher_start(struct weigher *weigher, struct arena *arena, const char *name, const struct run_info *run);
void weigher_add_sites(struct weigher *weigher, const struct site_info *const *sites, size_t count);
struct weight weigh(struct weigher *weigher, const struct hit *hit);
/* Says which records had no weight. Fails if no site had such a number. */
struct error *weigher_end(const struct weigher *weigher, const struct notes *notes);

/* A flame graph is of the finished records, or of the unfinished ones. */
static inline bool is_counted(const struct output_options *options, const struct hit *hit)
{
	return options->counts_unfinished == (hit->why_unfinished != NULL);
}
