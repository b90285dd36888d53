/*
 * A view is a value as its language, or a person, would show it. It is planned as further objects to read, so engines
 * know nothing of it. It is either one of those objects as it is, or what a renderer makes of their values at the hit:
 *
 *     ngx_str_t uri     parts  char[uri.len] at uri.data                         "/index.html"
 *     addr:sockaddr     parts  the family, the port, each family's address       rendered as 127.0.0.1:80
 *
 * Every part is read at every hit. One that cannot be read does no harm unless the renderer needs it.
 */
#pragma once

#include "base/error.h"
#include "value/object.h"

/* Names the addresses of one process, as it is at one hit. */
struct address_namer {
	/* As "counter+0x8"; NULL unless a symbol contains the address. The name outlives the hit. */
	const char *(*name)(void *context, void *process, uint64_t address);
	void *context, *process;
};

/* What a renderer has at one hit. */
struct rendering {
	struct arena *arena;
	const struct value *parts;
	size_t count;
	const void *data; /* the view's */
	const struct address_namer *namer;
};

/* It makes a string. */
struct renderer {
	/* False if this value has no view, as 0 is no errno. `view` has only its shape so far. */
	bool (*render)(const struct rendering *rendering, struct value *view);
	bool is_optional, is_bare; /* as in struct shape */
	bool names_addresses;
};

struct view {
	object_list parts;
	const struct renderer *renderer; /* NULL if the view is its one part */
	const void *data;                /* for the renderer; it lives as long as the plan */
};

struct view view_of_one(struct arena *arena, struct object part, const struct renderer *renderer);
/* `length` characters from `location` on, NULs included. */
struct object view_characters(struct arena *arena, const struct location *location, const struct expr *length);
/* The unsigned number of `size` bytes that is `offset` bytes into `location`. */
struct object view_number_at(struct arena *arena, const struct location *location, uint64_t offset, unsigned size);

/* For renderers. The first two give true. */
bool render_text(struct value *view, const char *text);
bool render_missing(struct value *view, const char *note);
/* As "READ|WRITE|0x40", with the bits that have no name last. False if there is no name. */
bool render_flag_names(struct arena *arena, struct value *view, const string_list *names, uint64_t other_bits);
/* The note of the first of these that is missing, or NULL. */
const char *first_missing(const struct value *parts, size_t count);
