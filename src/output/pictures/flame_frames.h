/* The frames that a record has in a flame graph. */
#pragma once

#include "base/buf.h"
#include "value/hit.h"

/* Appends them, the outermost first, with a newline after each. No name has one of its own. */
void format_flame_frames(struct buf *out, const struct hit *hit);
