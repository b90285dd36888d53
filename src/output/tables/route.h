/* The way from a hit to a part of one of its values, such as v.next[2]. It is found once for each site. */
#pragma once

#include "output/encoding/schema.h"

#define INTO_VIEW SIZE_MAX

struct key_route {
	const struct field *field; /* where it ends; NULL if the site has no such value */
	bool from_retval;
	size_t argument;
	VEC(size_t) steps; /* the member or element at each level, or INTO_VIEW */
};

/* `name` is an argument's or "retval", and then a path. `route` must be zeroed. */
void route_find(struct arena *arena, const struct site_fields *fields, const char *name, struct key_route *route);
/* Follows ".member" and "[N]" from `field` to the end of `path`. */
bool route_follow(struct arena *arena, const struct field *field, const char *path, struct key_route *route);

/* What a route leads to, from a hit, and from a value of the field that it was followed from. It may be `storage`. */
const struct value *route_value(const struct key_route *route, const struct hit *hit, struct value *storage);
const struct value *route_walk(const struct key_route *route, const struct shape *shape, const struct value *value,
                               struct value *storage);
/* Marks `storage` as missing for that reason, and returns it. */
const struct value *value_absent(struct value *storage, const char *note);
