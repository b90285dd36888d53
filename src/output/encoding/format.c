#include "output/encoding/format.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "output/encoding/go_errors.h"

bool value_has_views(const struct shape *shape, const struct value *value)
{
	if (shape->view && value->view)
		return true;
	for (size_t i = 0; i < child_count(shape, value); i++)
		if (value_has_views(shape_of_child(shape, value, i), &value->children[i]))
			return true;
	return false;
}

void format_integer(struct buf *out, uint128 bits, bool is_signed)
{
	const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
	if (is_signed && bits >> 127) {
		buf_char(out, '-');
		bits = -bits;
	}
	if (bits <= UINT64_MAX) {
		buf_unsigned(out, (uint64_t)bits);
		return;
	}
	format_integer(out, bits / nineteen_digits, false);
	buf_decimal_digits(out, (uint64_t)(bits % nineteen_digits), 19);
}

static void format_finite(struct buf *out, double real, bool single)
{
	/* A normal number that needs fewer digits than these gets zeros for the rest, which %g drops. */
	int digits = single ? FLT_DIG : DBL_DIG;
	if (fabs(real) < (single ? FLT_MIN : DBL_MIN))
		digits = 1;
	char text[40];
	for (; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if ((single ? strtof(text, NULL) : strtod(text, NULL)) == real)
			break;
	}
	buf_text(out, text);
}

void format_real(struct buf *out, double real, bool single)
{
	if (single)
		real = (float)real;
	if (isnan(real))
		buf_text(out, "nan");
	else if (isinf(real))
		buf_text(out, real < 0 ? "-inf" : "inf");
	else
		format_finite(out, real, single);
}

static uint64_t divide_rounding(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor >= divisor / 2);
}

void format_duration(struct buf *out, uint64_t ns)
{
	static const struct {
		const char *name;
		uint64_t tenth_ns;
	} units[] = { { "us", 100 }, { "ms", 100000 }, { "s", 100000000 } };
	if (ns < 1000) {
		buf_unsigned(out, ns);
		buf_text(out, "ns");
		return;
	}
	/* The unit is chosen after rounding, so that 999.96us is 1.0ms. */
	size_t unit = 0;
	while (unit + 1 < COUNT_OF(units) && divide_rounding(ns, units[unit].tenth_ns) >= 10000)
		unit++;
	format_fixed(out, divide_rounding(ns, units[unit].tenth_ns), 1);
	buf_text(out, units[unit].name);
}

void format_name(struct buf *out, const char *name)
{
	enum { USUAL_LENGTH = 64 };
	char *copy = buf_reserve(out, USUAL_LENGTH);
	size_t plain = 0;
	for (; plain < USUAL_LENGTH && name[plain] >= ' ' && name[plain] < 0x7f; plain++)
		copy[plain] = name[plain];
	out->length += plain;
	if (!name[plain])
		return;
	size_t rest = strlen(name + plain);
	if (utf8_is_valid(name + plain, rest)) {
		text_escape(out, name + plain, rest, 0);
		return;
	}
	AUTO_BUF struct buf valid = { 0 };
	utf8_repair(&valid, name + plain, rest);
	text_escape(out, valid.data, valid.length, 0);
}

void format_comm(struct buf *out, const char *comm)
{
	if (comm)
		text_escape(out, comm, strlen(comm), 0);
	else
		buf_char(out, '?');
}

/* As "parse parse.c:12", or "count%write bump count.c:7". */
static void format_label_with_place(struct buf *out, const struct site_info *site)
{
	if (!ends_with(site->probe, ":*")) {
		format_name(out, site->probe);
		buf_char(out, ' ');
	}
	format_name(out, site->func ? site->func : "?");
	const char *file = site->line && site->file ? site->file : site->dso;
	if (file) {
		buf_char(out, ' ');
		format_name(out, base_name(file));
	}
	if (site->line && site->file)
		buf_printf(out, ":%u", site->line);
	else if (file)
		buf_printf(out, ":0x%" PRIx64, site->address);
}

void format_label(struct buf *out, const struct site_info *site)
{
	if (site->shows_place) {
		format_label_with_place(out, site);
		return;
	}
	bool by_function = site->func && text_is_glob(site->probe);
	format_name(out, by_function ? site->func : site->probe);
	if (!by_function && site->kind == HIT_CALL && ends_with(site->probe, "()"))
		out->length -= strlen("()");
}

static void format_hex(struct buf *out, const struct shape *shape, const struct value *value)
{
	if (shape->size > 8 && value->high) {
		buf_hex(out, value->high);
		buf_hex_digits(out, value->low, 16);
	} else if (shape->size && shape->size < 8) {
		buf_hex(out, low_bits(value->low, shape->size * 8));
	} else {
		buf_hex(out, value->low);
	}
}

static void format_whole(struct buf *out, const struct shape *shape, const struct value *value)
{
	if (shape->hex) {
		format_hex(out, shape, value);
	} else if (shape->character && !value->high && value->low >= ' ' && value->low < 0x7f) {
		char character = (char)value->low;
		buf_char(out, '\'');
		text_escape(out, &character, 1, '\'');
		buf_char(out, '\'');
	} else {
		format_integer(out, value_bits(value), shape_is_signed(shape));
	}
}

static void format_entry(struct buf *out, const struct shape *shape, const struct value *value)
{
	if (shape->kind == SHAPE_LINK && value->count) {
		format_entry(out, value->children->shape, value->children);
	} else if (shape->kind == SHAPE_TUPLE && child_count(shape, value) == 2) {
		format_value(out, shape->children[0], &value->children[0]);
		buf_text(out, ": ");
		format_value(out, shape->children[1], &value->children[1]);
	} else {
		format_value(out, shape, value);
	}
}

static void format_parts(struct buf *out, const struct shape *shape, const struct value *value)
{
	const char *brackets = shape->kind == SHAPE_TUPLE                                 ? "()"
	                       : shape->kind == SHAPE_STRUCT || shape->style == STYLE_MAP ? "{}"
	                                                                                  : "[]";
	size_t count = child_count(shape, value);
	buf_char(out, brackets[0]);
	for (size_t i = 0; i < count; i++) {
		const struct shape *part = shape_of_child(shape, value, i);
		if (i)
			buf_text(out, ", ");
		if (shape->kind == SHAPE_STRUCT && part->name && *part->name) {
			format_name(out, part->name);
			buf_char(out, '=');
		}
		(shape->style == STYLE_MAP ? format_entry : format_value)(out, part, &value->children[i]);
	}
	if (value->note)
		buf_text(out, count ? ", ..." : "...");
	buf_char(out, brackets[1]);
}

/* As a conversion or a literal is written: int(5), main.Point{X=1, Y=2}. */
static void format_after_name(struct buf *out, const struct shape *shape, const struct value *value, bool has_brackets)
{
	has_brackets &= !value->missing && !value->is_null;
	buf_text(out, has_brackets ? "" : "(");
	format_value(out, shape, value);
	buf_text(out, has_brackets ? "" : ")");
}

static void format_variant(struct buf *out, const struct shape *shape, const struct value *value)
{
	const struct shape *variant = shape_of_child(shape, value, 0);
	format_name(out, variant->name ? variant->name : "?");
	if (!shape_is_unit_variant(variant))
		format_after_name(out, variant, value->children, variant->style == STYLE_FIELDS);
}

static void format_interface(struct buf *out, const struct shape *shape, const struct value *value)
{
	AUTO_BUF struct buf message = { 0 };
	bool is_cut = false;
	if (go_error_message(&message, shape, value, &is_cut)) {
		buf_char(out, '"');
		text_escape(out, buf_string(&message), message.length, '"');
		buf_text(out, is_cut ? "\"..." : "\"");
		return;
	}
	text_escape(out, value->children[0].text, value->children[0].length, 0);
	format_after_name(out, shape->children[1], &value->children[1], shape->children[1]->kind == SHAPE_STRUCT);
}

/* As {"name":"abc"} <.name: truncated>. The JSON has its controls escaped already. */
static void format_unknown(struct buf *out, const struct value *value)
{
	buf_add(out, value->text, value->length);
	for (const struct value_remark *remark = value->remarks; remark; remark = remark->next) {
		if (remark->is_bytes)
			continue;
		buf_text(out, " <");
		format_name(out, remark->path);
		if (*remark->path)
			buf_text(out, ": ");
		format_name(out, remark->text);
		buf_char(out, '>');
	}
}

static void format_string(struct buf *out, const struct shape *shape, const struct value *value)
{
	char quote = shape->is_bare && value->length ? 0 : '"';
	if (quote)
		buf_char(out, quote);
	text_escape(out, value->text, value->length, quote);
	if (quote)
		buf_char(out, quote);
	if (value->note)
		buf_text(out, "...");
}

static void format_with_view(struct buf *out, const struct shape *shape, const struct value *value)
{
	if (shape->view->is_in_place) {
		format_value(out, shape->view, value->view);
		return;
	}
	struct value alone = *value;
	alone.view = NULL;
	format_value(out, shape, &alone);
	/* The view of a single flag is the name that has just been written. */
	if (shape->kind == SHAPE_ENUM && value->text)
		return;
	buf_text(out, " (");
	format_value(out, shape->view, value->view);
	buf_char(out, ')');
}

void format_value(struct buf *out, const struct shape *shape, const struct value *value)
{
	if (value->view && shape->view) {
		format_with_view(out, shape, value);
		return;
	}
	if (value->is_null) {
		format_name(out, shape->empty_word ? shape->empty_word : "null");
		return;
	}
	if (value->missing) {
		buf_char(out, '<');
		format_name(out, missing_note(value));
		buf_char(out, '>');
		return;
	}
	switch (shape->kind) {
	case SHAPE_ENUM:
	case SHAPE_SIGNED:
	case SHAPE_UNSIGNED:
		if (shape->kind == SHAPE_ENUM && value->text)
			text_escape(out, value->text, enum_name_length(value), 0);
		else
			format_whole(out, shape, value);
		break;
	case SHAPE_BOOL:
		buf_text(out, value_bits(value) ? "true" : "false");
		break;
	case SHAPE_FLOAT:
		format_real(out, value->real, shape->size == sizeof(float));
		break;
	case SHAPE_POINTER:
		buf_hex(out, value->low);
		break;
	case SHAPE_STRING:
		format_string(out, shape, value);
		break;
	case SHAPE_STRUCT:
	case SHAPE_ARRAY:
	case SHAPE_TUPLE:
		(value_is_interface(shape, value) ? format_interface : format_parts)(out, shape, value);
		break;
	case SHAPE_VARIANT:
		format_variant(out, shape, value);
		break;
	case SHAPE_CHOICE:
	case SHAPE_LINK:
		format_value(out, shape_of_child(shape, value, 0), value->children);
		break;
	case SHAPE_UNKNOWN:
		format_unknown(out, value);
		break;
	}
}

void format_ending(struct buf *out, const struct hit *hit)
{
	buf_char(out, '<');
	if (hit->why_unfinished)
		buf_text(out, hit->has_duration ? "unfinished after " : "unfinished");
	if (hit->has_duration)
		format_duration(out, hit->duration_ns);
	if (hit->why_unfinished) {
		buf_text(out, ": ");
		format_name(out, hit->why_unfinished);
	} else if (!hit->has_duration) {
		buf_text(out, "duration unknown");
	}
	buf_char(out, '>');
}

void format_nameless_code(struct buf *out, const struct stack_frame *frame)
{
	const char *file = frame->dso ? base_name(frame->dso) : "unknown";
	buf_printf(out, *file == '[' ? "%s" : "[%s]", file);
}

void format_frame(struct buf *out, const struct stack_frame *frame)
{
	if (frame->symbol)
		format_name(out, frame->symbol);
	else
		buf_hex(out, frame->address);
	if (frame->symbol && !frame->inlined) {
		buf_char(out, '+');
		buf_hex(out, frame->offset);
	}
	if (frame->dso) {
		buf_text(out, " (");
		format_name(out, base_name(frame->dso));
		buf_char(out, ')');
	}
	if (frame->file) {
		buf_char(out, ' ');
		format_name(out, base_name(frame->file));
	}
	if (frame->file && frame->line) {
		buf_char(out, ':');
		buf_unsigned(out, frame->line);
	}
	if (frame->inlined)
		buf_text(out, " [inlined]");
}

static void add_count(struct buf *out, uint64_t count, const char *what)
{
	if (count)
		buf_printf(out, ", %" PRIu64 " %s", count, what);
}

void format_counts(struct buf *out, const struct run_totals *totals)
{
	buf_printf(out, "%" PRIu64 " hit%s, %" PRIu64 " lost", totals->hits, plural(totals->hits), totals->lost);
	add_count(out, totals->filtered, "filtered");
	add_count(out, totals->unjudged, "unjudged");
	add_count(out, totals->unpaired, "unpaired");
	add_count(out, totals->samples, totals->samples == 1 ? "sample" : "samples");
	add_count(out, totals->lost_samples, totals->lost_samples == 1 ? "sample lost" : "samples lost");
}
