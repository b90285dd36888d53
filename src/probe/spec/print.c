#include "probe/spec/print.h"

#include <stdio.h>

#include "base/text.h"
#include "probe/spec/brackets.h"
#include "probe/spec/format.h"
#include "probe/spec/leaf.h"
#include "probe/spec/term.h"

enum {
	CHOICE_LEVEL = LOWEST_BINARY_PRECEDENCE - 1,
	PREFIX_LEVEL = HIGHEST_BINARY_PRECEDENCE + 1,
	POSTFIX_LEVEL,
};

static void print_term(const struct term *term, struct buf *out);

static void print_quoted(const char *text, size_t size, struct buf *out)
{
	buf_char(out, '"');
	text_escape(out, text, size, '"');
	buf_char(out, '"');
}

static bool is_plain_name(const char *name)
{
	if (is_digit(*name) || *name == ':' || same_text(name, "if") || strstr(name, "operator") ||
	    !utf8_is_valid(name, strlen(name)))
		return false;
	const char *at = skip_word(name);
	while (is_one_of(*at, "./*?~-") || starts_with(at, "::"))
		at = skip_word(at + (*at == ':' ? 2 : 1));
	return !*at && !strchr(name, '\xc2'); /* which leads the C1 controls */
}

static void print_name(const char *name, struct buf *out)
{
	if (is_plain_name(name))
		buf_text(out, name);
	else
		print_quoted(name, strlen(name), out);
}

static void print_file(const struct place *place, struct buf *out)
{
	bool looks_like_sdt = place->kind == PLACE_LINES && !place->function && starts_with(place->file, "sdt_");
	if (same_text(place->file, "return") || looks_like_sdt)
		print_quoted(place->file, strlen(place->file), out);
	else
		print_name(place->file, out);
}

static void print_source_place(const struct place *place, struct buf *out)
{
	if (place->kind == PLACE_LINES && place->function && !place->file)
		print_quoted(place->function, strlen(place->function), out); /* or it would be a group of events */
	else if (place->function)
		print_name(place->function, out);
	if (place->function && place->file)
		buf_char(out, '@');
	if (place->file)
		print_file(place, out);
	if (place->kind == PLACE_RETURN)
		buf_text(out, "%return");
	else if (place->kind == PLACE_CALL)
		buf_text(out, "()");
	else if (place->kind == PLACE_LINES)
		buf_text(out, ":*");
	else if (place->kind == PLACE_OFFSET || place->kind == PLACE_LINE)
		buf_printf(out, "%c%" PRIu64, place->kind == PLACE_LINE ? ':' : '+', place->number);
	if (place->pattern) {
		buf_char(out, ';');
		print_name(place->pattern, out);
	}
}

static void print_place(const struct place *place, struct buf *out)
{
	if (place->kind == PLACE_ADDRESS) {
		buf_hex(out, place->number);
	} else if (place->kind == PLACE_EVENT) {
		buf_text(out, place->function);
	} else if (place->kind == PLACE_WRITE) {
		buf_text(out, place->text);
	} else if (place->kind == PLACE_SDT) {
		buf_text(out, "sdt_");
		print_name(place->provider, out);
		buf_char(out, ':');
		print_name(place->function, out);
	} else {
		print_source_place(place, out);
	}
}

static unsigned level_of(const struct term *term)
{
	switch (term->kind) {
	case TERM_CHOICE:
		return CHOICE_LEVEL;
	case TERM_BINARY:
		return operator_syntax[term->operation].precedence;
	case TERM_IS:
		return operator_syntax[TERM_EQUAL].precedence;
	case TERM_UNARY:
	case TERM_DEREFERENCE:
	case TERM_ADDRESS:
	case TERM_CAST:
	case TERM_AT_ENTRY: /* these would cover a postfix operator after them */
	case TERM_AT_RETURN:
	case TERM_INTEGER: /* these would take a member's dot for their own */
	case TERM_REAL:
		return PREFIX_LEVEL;
	default:
		return POSTFIX_LEVEL;
	}
}

static void print_between(const char *before, const struct term *term, const char *after, struct buf *out)
{
	buf_text(out, before);
	print_term(term, out);
	buf_text(out, after);
}

static void print_operand(const struct term *term, unsigned lowest, struct buf *out)
{
	bool loose = level_of(term) < lowest;
	print_between(loose ? "(" : "", term, loose ? ")" : "", out);
}

static void print_integer(const struct term *term, struct buf *out)
{
	if (term->is_high_byte)
		buf_printf(out, "'\\x%02x'", (uint8_t)term->number);
	else if (term->is_unsigned)
		buf_unsigned(out, term->number);
	else
		buf_signed(out, (int64_t)term->number);
	buf_printf(out, "%s%s", term->is_unsigned ? "U" : "", term->is_long ? "L" : "");
}

static void print_real(const struct term *term, struct buf *out)
{
	double real = term->real;
	char text[32];
	snprintf(text, sizeof(text), "%.15g", real);
	if (strtod(text, NULL) != real)
		snprintf(text, sizeof(text), "%.17g", real);
	buf_printf(out, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", term->is_single ? "f" : "");
}

static void print_symbol(const struct term *term, struct buf *out)
{
	buf_char(out, '@');
	if (term->name)
		buf_text(out, term->name);
	else
		buf_hex(out, (uint64_t)term->offset);
	if (term->name && term->offset)
		buf_printf(out, "%+" PRId64, term->offset);
}

static bool starts_with_variable(const struct term *term)
{
	while (term->kind == TERM_MEMBER || term->kind == TERM_INDEX || term->kind == TERM_SLICE)
		term = term->left;
	return term->kind == TERM_NAME || term->kind == TERM_BUILTIN;
}

static void print_type(const struct term *term, struct buf *out)
{
	buf_printf(out, "%s%s", term->name, term->number ? " " : "");
	for (uint64_t i = 0; i < term->number; i++)
		buf_char(out, '*');
}

static void print_call(const struct term *term, struct buf *out)
{
	buf_printf(out, "%s(", call_name(term->kind));
	if (term->left)
		print_between("", term->left, term->name ? ", " : "", out);
	if (term->name)
		print_type(term, out);
	if (term->member)
		buf_printf(out, ", %s", term->member);
	buf_char(out, ')');
}

/* The blank keeps the colon apart from a name that starts with two. */
static void print_bounds(const struct term *slice, struct buf *out)
{
	AUTO_BUF struct buf end = { 0 };
	buf_char(out, '[');
	if (slice->right)
		print_term(slice->right, out);
	if (slice->otherwise)
		print_term(slice->otherwise, &end);
	buf_printf(out, ":%s%s]", *buf_string(&end) == ':' ? " " : "", buf_string(&end));
}

/* Without a star, (T)-x would read as a subtraction. */
static void print_cast(const struct term *term, struct buf *out)
{
	buf_char(out, '(');
	print_type(term, out);
	buf_char(out, ')');
	print_operand(term->left, term->number || starts_with_variable(term->left) ? PREFIX_LEVEL : POSTFIX_LEVEL + 1,
	              out);
}

static void print_leaf(const struct term *term, struct buf *out)
{
	if (term->kind == TERM_INTEGER)
		print_integer(term, out);
	else if (term->kind == TERM_REAL)
		print_real(term, out);
	else if (term->kind == TERM_STRING)
		print_quoted(term->name, term->number, out);
	else if (term->kind == TERM_SYMBOL)
		print_symbol(term, out);
	else if (term->kind == TERM_BUILTIN)
		buf_printf(out, "$%s", builtin_names[term->builtin]);
	else
		buf_printf(out, "%s%s", term->kind == TERM_REGISTER ? "%" : "", term->name);
	if (term->kind == TERM_BUILTIN && (term->number || term->builtin == BUILTIN_STACK_SLOT))
		buf_unsigned(out, term->number);
	if (term->file) {
		buf_char(out, '@');
		print_quoted(term->file, strlen(term->file), out);
	}
}

static void print_postfix(const struct term *term, struct buf *out)
{
	print_operand(term->left, POSTFIX_LEVEL, out);
	if (term->kind == TERM_MEMBER)
		buf_printf(out, "%s%s", term->arrow ? "->" : ".", term->name);
	else if (term->kind == TERM_INDEX)
		print_between("[", term->right, "]", out);
	else if (term->kind == TERM_SLICE)
		print_bounds(term, out);
	else
		buf_text(out, term->kind == TERM_AT_ENTRY ? "@entry" : "@return");
}

static void print_term(const struct term *term, struct buf *out)
{
	switch (term->kind) {
	case TERM_FETCH:
		buf_printf(out, "%c%s%" PRId64, term->offset < 0 ? '-' : '+', term->user ? "u" : "",
		           imaxabs(term->offset));
		print_between("(", term->left, ")", out);
		break;
	case TERM_MEMBER:
	case TERM_INDEX:
	case TERM_SLICE:
	case TERM_AT_ENTRY:
	case TERM_AT_RETURN:
		print_postfix(term, out);
		break;
	case TERM_SIZEOF:
	case TERM_LENGTH:
	case TERM_LIST:
	case TERM_CONTAINER:
		print_call(term, out);
		break;
	case TERM_WITHIN:
		buf_printf(out, "%s(", call_name(term->kind));
		print_source_place(&(struct place){ .function = term->name, .file = term->file }, out);
		buf_char(out, ')');
		break;
	case TERM_DEREFERENCE:
	case TERM_ADDRESS:
		buf_char(out, term->kind == TERM_ADDRESS ? '&' : '*');
		print_operand(term->left, PREFIX_LEVEL, out);
		break;
	case TERM_UNARY:
		buf_text(out, operator_syntax[term->operation].sign);
		print_operand(term->left, PREFIX_LEVEL, out);
		break;
	case TERM_IS:
		print_operand(term->left, level_of(term), out);
		buf_printf(out, " is %s", term->name);
		break;
	case TERM_CAST:
		print_cast(term, out);
		break;
	case TERM_BINARY:
		print_operand(term->left, level_of(term), out);
		buf_printf(out, " %s ", operator_syntax[term->operation].sign);
		print_operand(term->right, level_of(term) + 1, out);
		break;
	case TERM_CHOICE:
		print_operand(term->left, LOWEST_BINARY_PRECEDENCE, out);
		print_between(" ? ", term->right, " : ", out);
		print_term(term->otherwise, out);
		break;
	default:
		print_leaf(term, out);
	}
}

static void print_argument(const struct argument *argument, struct buf *out)
{
	if (argument->name)
		buf_printf(out, "%s=", argument->name);
	if (argument->term->kind == TERM_INTEGER || argument->term->kind == TERM_STRING)
		buf_char(out, '\\');
	print_operand(argument->term, PREFIX_LEVEL, out); /* brackets hold an operator's blanks together */
	format_print(&argument->format, out);
	if (argument->user)
		buf_text(out, "@user");
}

static void print_mark(const struct span_mark *mark, struct buf *out)
{
	buf_printf(out, " %s %s(", mark->is_end ? "ends" : "begins", mark->name);
	FOR_EACH(key, &mark->keys) {
		if (key > mark->keys.items)
			buf_text(out, ", ");
		print_argument(key, out);
	}
	buf_char(out, ')');
}

void spec_print(const struct spec *spec, struct buf *out)
{
	if (spec->group)
		buf_printf(out, "%s:", spec->group);
	if (spec->name)
		buf_printf(out, "%s=", spec->name);
	print_place(&spec->place, out);
	FOR_EACH(argument, &spec->args) {
		buf_char(out, ' ');
		print_argument(argument, out);
	}
	FOR_EACH(mark, &spec->marks)
		print_mark(mark, out);
	if (spec->condition)
		print_between(" if ", spec->condition, "", out);
}
