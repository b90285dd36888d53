/* Planning subcaptures. Each function but the last two gives the reading of a call of one. */
#pragma once

#include "value/capture/layout.h"
#include "value/language/contents.h"

/* An object in memory. */
struct reading call_for_object(struct builder *builder, const char *name, struct object object);
/* The elements of a CONTENTS_ARRAY in memory, or of a CONTENTS_TRAVERSED. */
struct reading call_for_elements(struct builder *builder, const char *name, const struct type *container,
                                 const struct contents *contents);
/* An object in memory, of a class with virtual functions, as the class that it has at the hit. */
struct reading call_for_dynamic_class(struct builder *builder, const char *name, struct object object);
struct reading call_for_interface(struct builder *builder, const char *name, const struct type *interface,
                                  const struct contents *contents);

/* Builds all that the builder's calls can lead to. */
void callees_finish(const struct builder *builder);
/* The first element that the traversal wants. */
struct object call_to_search(struct arena *arena, const struct traversal *traversal, const struct expr *length,
                             const struct reason *if_absent);
