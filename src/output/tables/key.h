/* What a table is sorted by, or a histogram made of: a fact about a hit, or a part of one of its values. */
#pragma once

#include "output/encoding/schema.h"

enum key_kind { KEY_PROBE, KEY_FUNC, KEY_COMM, KEY_PID, KEY_TID, KEY_DSO, KEY_SYMBOL, KEY_DURATION, KEY_VALUE };

#define INTO_VIEW SIZE_MAX

/* How one site's hits give the key. */
struct key_route {
	const struct field *field; /* NULL if they do not */
	bool from_retval;
	size_t argument;
	VEC(size_t) steps; /* the member or element at each level, or INTO_VIEW */
};

struct key {
	const char *name;
	enum key_kind kind;
	VEC(struct key_route) routes; /* by site */
};

/* With no sites yet. */
struct key key_named(const char *name);
/* Gives it a route for each of `sites` that has none yet. */
void key_update(struct arena *arena, struct key *key, const site_fields_list *sites);
/* Fails, with the nearest names, unless some site has it. */
struct error *key_check(const struct key *key, const site_fields_list *sites);
/* For a hit whose site has the key. The result may be `storage`. */
const struct value *key_value(const struct key *key, const struct hit *hit, struct value *storage);
