/*
 * What a plan knows of spans. For `submit size begins job(id)` and `finish status ends job(j->id)`:
 *
 *     place submit    values: size, id         an edge that begins job, with its key from value 1 on
 *     place finish    values: status, j->id    an edge that ends job
 *
 * The sinks never see these places. They have a site for each beginning with each set of ARGs that an end may add, as
 * job(size, status), and one with none added, which unfinished spans use.
 */
#pragma once

#include "value/hit.h"

/* What the hits of one place do to the spans of one NAME. */
struct span_edge {
	const char *name;
	bool is_end;
	const struct probe *probe;
	const struct site_info *place;
	size_t arg_count; /* the first of the place's values. An end has none where its spec begins that NAME too */
	size_t first_key, key_count;
	const struct shape *const *keys;
	bool is_result; /* its one key is $retval */
	/* Of all the edges of its NAME: */
	bool is_machine_wide;   /* one is in the kernel, so keys match across processes */
	bool is_bound_to_frame; /* they have no key and are in one function, so a span cannot outlast that call */
	/* Of an end: the first whose ARGs have the same shapes; NULL if it has no ARGs. */
	const struct span_edge *like;
};

typedef VEC(struct span_edge *) span_edge_list;

struct span_place {
	struct site_info info;
	span_edge_list edges; /* the ends first */
};

struct span_site {
	const struct span_edge *begin, *end; /* `end` is some end's `like` */
	const struct site_info *info;
};

typedef VEC(struct span_site) span_site_list;

/* The shape by which a key is matched: a container's or a string's view, and otherwise its own. */
static inline const struct shape *span_key_shape(const struct shape *shape)
{
	const struct shape *view = shape->view;
	if (!view || view->is_optional || view->style == STYLE_RESULTS)
		return shape;
	return (shape->kind == SHAPE_STRUCT ? view->is_in_place : view->kind == SHAPE_STRING) ? view : shape;
}

/* Pointers and enums are too. A value that a place lacks has no size, and is none. */
static inline bool span_key_is_integer(const struct shape *shape)
{
	enum shape_kind kind = span_key_shape(shape)->kind;
	return shape->size && (kind == SHAPE_SIGNED || kind == SHAPE_UNSIGNED || kind == SHAPE_BOOL ||
	                       kind == SHAPE_ENUM || kind == SHAPE_POINTER);
}
