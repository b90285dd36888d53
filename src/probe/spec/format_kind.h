/* What can follow an argument's colon. */
#pragma once

enum format_kind {
	FORMAT_NATURAL, /* no :TYPE */
	FORMAT_UNSIGNED,
	FORMAT_SIGNED,
	FORMAT_HEX,
	FORMAT_FLOAT, /* f32, f64 */
	FORMAT_CHAR,
	FORMAT_STRING,   /* string; ustring also sets the argument's `user` */
	FORMAT_BITFIELD, /* bWIDTH@SHIFT/BITS */
};

/* An argument's :TYPE. */
struct format {
	enum format_kind kind;
	unsigned bits; /* 0 for :u, :s and :x, which keep the size */
	unsigned width, shift;
	unsigned count; /* of TYPE[N], from 1 to 64; else 0 */
};
