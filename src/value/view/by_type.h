/* The views that a value has unasked, because of its type. */
#pragma once

#include "value/view/view.h"

/* False if it has none. Inside a union a pointer may be no pointer, so none is followed. */
bool view_by_type(struct arena *arena, struct object object, bool is_in_union, struct view *view);
