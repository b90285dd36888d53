/* Expressions that reach into what a library's type holds, or into a variant. */
#pragma once

#include "probe/values/lookup.h"
#include "value/language/contents.h"

#define OUT_OF_RANGE FAULT("the index is out of range")

/* Through references and smart pointers. False unless that leads to something with elements. */
bool container_of_object(struct arena *arena, struct object *object, struct contents *contents);
/* m[key] of a map, and c[i] of any other CONTENTS_TRAVERSED or of a tuple. */
struct error *container_element(struct lookup *lookup, const struct contents *contents, const struct term *index,
                                struct object *element);
/* The payload of a variant, or the element of a tuple, that has this name. */
bool container_member(struct arena *arena, struct object whole, const char *name, struct object *member);
/* For TERM_IS. */
struct error *variant_test(struct lookup *lookup, const struct term *term, struct object *object);
/* What the term is as a condition: of an optional, whether it has a value. */
const struct term *term_as_truth(const struct lookup *lookup, const struct term *term);
