/* Views that give a number its name. A number that has none has no view. */
#pragma once

#include "value/view/view.h"

/* Of an integer of either sign, or of a pointer that holds an error, as the kernel's do. */
struct error *view_errno(struct arena *arena, struct object object, struct view *view);
struct error *view_signal(struct arena *arena, struct object object, struct view *view);
struct error *view_symbol(struct arena *arena, struct object object, struct view *view);
/* False unless the object is an enum whose enumerators are single bits. */
bool view_flags(struct arena *arena, struct object object, struct view *view);
/* A character by its number, as Rust's char has it. */
bool view_code_point(struct arena *arena, struct object object, struct view *view);
