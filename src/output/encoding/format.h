/* The pieces of the text format, which the other formats borrow. Each appends to `out`. */
#pragma once

#include "base/buf.h"
#include "value/hit.h"

typedef unsigned __int128 uint128;

static inline uint128 value_bits(const struct value *value)
{
	return (uint128)value->high << 64 | value->low;
}

static inline bool shape_is_signed(const struct shape *shape)
{
	return shape->kind == SHAPE_SIGNED || (shape->kind == SHAPE_ENUM && shape->is_signed);
}

static inline const char *missing_note(const struct value *value)
{
	return value->note ? value->note : NOTE_UNREACHABLE;
}

/* An enum's name may come as a C string, without a length. */
static inline size_t enum_name_length(const struct value *value)
{
	return value->length ? value->length : strlen(value->text);
}

static inline size_t child_count(const struct shape *shape, const struct value *value)
{
	bool has_members = shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TUPLE;
	return has_members ? MIN(value->count, shape->count) : value->count;
}

static inline bool shape_is_unit_variant(const struct shape *shape)
{
	return shape->style == STYLE_FIELDS && !shape->count;
}

/* Whether it has a type's name, and then a value. */
static inline bool value_is_interface(const struct shape *shape, const struct value *value)
{
	return shape->style == STYLE_INTERFACE && shape->kind == SHAPE_STRUCT && child_count(shape, value) == 2 &&
	       shape->children[0]->kind == SHAPE_STRING && value->children[0].text;
}

/* Whether this hit's value has a view anywhere in it. */
bool value_has_views(const struct shape *shape, const struct value *value);

void format_integer(struct buf *out, uint128 bits, bool is_signed);
/* The fewest digits that read back as the same number, or nan, inf or -inf. */
void format_real(struct buf *out, double real, bool single);
/* `value` over ten to the power of `decimals`, with that many decimals. */
static inline void format_fixed(struct buf *out, uint64_t value, unsigned decimals)
{
	uint64_t unit = 1; /* a constant once this is inlined, so that there is no division */
#pragma GCC unroll 9
	for (unsigned i = 0; i < decimals; i++)
		unit *= 10;
	buf_unsigned(out, value / unit);
	buf_char(out, '.');
	buf_decimal_digits(out, value, decimals);
}

/* As 850ns, 2.1us or 12.0s. */
void format_duration(struct buf *out, uint64_t ns);

/* Escaped for a terminal, with U+FFFD for each byte that is not UTF-8, which is all that a recording keeps. */
void format_name(struct buf *out, const char *name);
void format_comm(struct buf *out, const char *comm);
/* The name that a site's hits are shown under. */
void format_label(struct buf *out, const struct site_info *site);
void format_value(struct buf *out, const struct shape *shape, const struct value *value);
/* Of a call or a span: as "<2.1us>", or "<unfinished after 2.1us: killed by SIGSEGV>". */
void format_ending(struct buf *out, const struct hit *hit);
/* As "symbol+0x1d (file.so) source.c:12". */
void format_frame(struct buf *out, const struct stack_frame *frame);
/* Code without a symbol goes by its file, as "[libc.so.6]". Nothing in it is escaped. */
void format_nameless_code(struct buf *out, const struct stack_frame *frame);
/* As "3 hits, 0 lost", with the other counts where they are not zero. */
void format_counts(struct buf *out, const struct run_totals *totals);
