/* What a table is sorted by, or a histogram made of: a fact about a hit, or a part of one of its values. */
#pragma once

#include "output/tables/measure.h"
#include "output/tables/route.h"

enum key_kind {
	KEY_PROBE,
	KEY_FUNC,
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_DSO,
	KEY_SYMBOL,
	KEY_DURATION,
	/* From here on, a recorded value of the same name wins, unless the key is written with a $. */
	KEY_CALLER,
	KEY_STACK, /* an array of function names, innermost first */
	KEY_CPU,
	KEY_HOST,
	KEY_LINE,
	KEY_WHY,
	KEY_VALUE,
};

struct key {
	const char *name;
	enum key_kind kind;
	VEC(struct key_route) routes; /* by site */
	const char *host;             /* of the sites that name none; or NULL */
	bool hides_value;             /* one that would have won, had its site been among the first */
	struct frame_names *frame_names;
};

/* Of any kind but KEY_VALUE. */
const char *key_kind_name(enum key_kind kind);
/* With no sites yet. */
struct key key_named(const char *name);
/* Gives it a route for each of `sites` that has none yet. It keeps the pointer `arena`. */
void key_update(struct arena *arena, struct key *key, const site_fields_list *sites);
/* Fails, with the nearest names, unless some site has it. */
struct error *key_check(const struct key *key, const site_fields_list *sites);
/* For a hit whose site has the key. The result may be `storage`, and lasts until the key's next value. */
const struct value *key_value(const struct key *key, const struct hit *hit, struct value *storage);

/* Its shape at that site, if it is a number there; else NULL. */
const struct shape *key_number_shape(const struct key *key, size_t site);
enum histogram_unit key_unit(const struct key *key, const struct shape *shape);
/* key_check, but it must be a number at some site, since `option` needs one. */
struct error *key_check_number(const struct key *key, const site_fields_list *sites, const char *option);

/* No site says whether its hits will have a stack or a CPU. The error is for a run in which none had. */
bool key_is_lacking(const struct key *key, const struct hit *hit);
struct error *key_lacking_error(const struct key *key) ERROR_RESULT;

struct error *unknown_key_error(const site_fields_list *sites, const char *name) ERROR_RESULT;
/* Whether a site from the index `first` on has a value of that name. */
bool sites_record(const site_fields_list *sites, size_t first, const char *name);
/* At its commas, and without the blanks around those. */
string_list key_names_split(struct arena *arena, const char *text);
