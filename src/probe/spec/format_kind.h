/* What can follow an argument's colon. */
#pragma once

#include <stdbool.h>

enum format_kind {
	FORMAT_NATURAL, /* no :TYPE */
	FORMAT_UNSIGNED,
	FORMAT_SIGNED,
	FORMAT_HEX,
	FORMAT_FLOAT, /* f32, f64 */
	FORMAT_CHAR,
	FORMAT_STRING,   /* string; ustring also sets the argument's `user` */
	FORMAT_BITFIELD, /* bWIDTH@SHIFT/BITS */
	FORMAT_RAW,      /* no views */
	/* Each of these asks for a view. */
	FORMAT_ERRNO,
	FORMAT_SIGNAL,
	FORMAT_SYMBOL,
	FORMAT_BIG_ENDIAN,
	FORMAT_HEX_BYTES,
	FORMAT_IP,
	FORMAT_SOCKET_ADDRESS,
	FORMAT_PATH,
};

static inline bool format_asks_for_view(enum format_kind kind)
{
	return kind > FORMAT_RAW;
}

/* An argument's :TYPE. */
struct format {
	enum format_kind kind;
	unsigned bits; /* 0 for :u, :s and :x, which keep the size */
	unsigned width, shift;
	unsigned count; /* of TYPE[N], from 1 to 64; else 0 */
};
