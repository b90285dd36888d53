/* From a spec's PLACE to points in the code. */
#pragma once

#include "dwarf/names/functions.h"
#include "dwarf/points/point.h"
#include "image/loader/loader.h"
#include "image/sdt.h"
#include "probe/plan/traced_event.h"
#include "probe/spec/spec.h"
#include "value/object.h"

/* What a watchpoint covers. The point's address is that of its first byte. */
struct watched {
	unsigned size;
	struct object before, after; /* the variable, within REGISTER_OLD_BYTES and REGISTER_NEW_BYTES */
};

/* A point, with what else the place knows of it. */
struct match {
	struct point point;
	const char *func;
	const struct symbol *symbol;      /* by which an entry was found, or NULL */
	const struct sdt_note *sdt;       /* or NULL */
	const struct traced_event *event; /* likewise */
	const struct future *future;      /* if the point is the entry of its poll function; else NULL */
	const struct watched *watched;    /* or NULL */
};

typedef VEC(struct match) match_list;

/* Looks in each image for the name as typed, and then for it in any namespace. It finds at least one, or fails. */
struct error *place_find(struct arena *arena, const struct place *place, const image_list *images, bool skips_inlined,
                         struct image **image, match_list *matches);
/* The same search for a function alone. */
struct error *place_find_function(struct arena *arena, struct function_query query, const image_list *images,
                                  copy_list *copies);
/*
 * For a line without code, a copy of the spec that has the next line with code in the same function, and a note. The
 * texts stay as they were typed. Any other spec is given back.
 */
const struct spec *place_take_next_line(struct arena *arena, const struct spec *spec, const image_list *images,
                                        bool skips_inlined);
/* A loaded module that has a function of that name or glob; or NULL. */
const char *place_module_with(struct image_set *set, const char *function);
