/* What the text, the tree and the timeline show of a record alike, and its colours on a terminal. */
#pragma once

#include "base/buf.h"
#include "value/hit.h"

#define PAINT_DIM "\033[2m"
#define PAINT_BOLD "\033[1m"
#define PAINT_CYAN "\033[36m"
#define PAINT_YELLOW "\033[33m"
#define PAINT_RED "\033[1;31m"
#define PAINT_PLAIN "\033[0m"

static inline void paint_if(struct buf *out, bool is_wanted, const char *paint)
{
	if (is_wanted)
		buf_text(out, paint);
}

/* What follows the label: (s="7.5") = 4 for a call, and a blank before each value for others. */
void format_record_values(struct buf *out, const struct hit *hit, bool colour);
