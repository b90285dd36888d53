/* Views of a value's bytes. */
#pragma once

#include "value/view/view.h"

/* The integer that its bytes are in network order. */
struct error *view_big_endian(struct arena *arena, struct object object, struct view *view);
/* Two digits for each byte, in the order of memory. */
struct error *view_hex(struct arena *arena, struct object object, struct view *view);
