/* Building a reading with its views. */
#pragma once

#include "value/capture/layout.h"

/* As it is laid out, and with any view that it has; in a view, only the latter. */
struct reading build_value(struct builder *builder, const char *name, struct object object);
struct reading build_view(struct builder *builder, const struct view *view);
/* `is_in_place` is as in struct shape. */
void set_view(const struct builder *builder, struct reading *reading, struct reading view, bool is_in_place);
/* The reading at hits where the condition is not 0, and null at the others. */
struct reading reading_if(struct arena *arena, struct reading reading, const struct expr *condition,
                          const char *empty_word);
