/* Structs that are linked through a member: list() and container_of(). */
#pragma once

#include "probe/values/lookup.h"
#include "value/capture/reading.h"

/* Whether it is a list(), with @entry or @return or without. The next two take such a term. */
bool term_is_list(const struct term *term);
struct error *list_reading(struct lookup *lookup, const struct argument *argument, const char *name,
                           const struct reading_options *options, struct reading *reading);
/* It is missing where the list is truncated. */
struct error *list_length(struct lookup *lookup, const struct term *term, const struct expr **length);

struct error *container_object(struct lookup *lookup, const struct term *term, struct object *object);
