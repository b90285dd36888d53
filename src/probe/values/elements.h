/* What has elements: a pointer, an array, a slice or a container. */
#pragma once

#include "probe/values/lookup.h"

/* Each takes a term of its own kind: *p, a[i], a[i:j], len(a) and sizeof(a). */
struct error *dereferenced_object(struct lookup *lookup, const struct term *term, struct object *object);
struct error *indexed_object(struct lookup *lookup, const struct term *term, struct object *object);
struct error *slice_object(struct lookup *lookup, const struct term *term, struct object *object);
struct error *length_object(struct lookup *lookup, const struct term *term, struct object *object);
struct error *size_object(struct lookup *lookup, const struct term *term, struct object *object);
