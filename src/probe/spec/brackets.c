#include "probe/spec/brackets.h"

#include "probe/spec/cast.h"
#include "probe/spec/place.h"
#include "probe/spec/term.h"

static const struct call_syntax {
	enum term_kind kind;
	const char *name, *example;
} calls[] = {
	{ TERM_SIZEOF, "sizeof", "sizeof(*p)" },
	{ TERM_LENGTH, "len", "len(v)" },
	{ TERM_LIST, "list", "list(head, next)" },
	{ TERM_CONTAINER, "container_of", "container_of(p, struct task, node)" },
	{ TERM_WITHIN, "within", "within(parse)" },
};

static const struct call_syntax *syntax_of(enum term_kind kind)
{
	const struct call_syntax *syntax = calls;
	while (syntax->kind != kind)
		syntax++;
	return syntax;
}

const char *call_name(enum term_kind kind)
{
	return syntax_of(kind)->name;
}

bool take_call_name(struct parser *parser, struct term *call)
{
	const char *opener = skip_word(parser->at);
	if (parser->in_condition || parser->open_brackets)
		opener = skip_blanks(opener);
	for (size_t i = 0; *opener == '(' && i < COUNT_OF(calls); i++) {
		if (word_is(parser->at, calls[i].name)) {
			call->kind = calls[i].kind;
			parser->at = opener + 1;
			return true;
		}
	}
	return false;
}

static struct error *expected_in(const struct parser *parser, const struct term *call, const char *wanted)
{
	return error_hint(scan_expected(parser, parser->at, wanted), "write it as in %s",
	                  syntax_of(call->kind)->example);
}

static struct error *parse_comma(struct parser *parser, const struct term *call)
{
	parser->at = skip_blanks(parser->at);
	if (*parser->at != ',')
		return expected_in(parser, call, "','");
	parser->at = skip_blanks(parser->at + 1);
	return NULL;
}

static struct error *parse_record_type(struct parser *parser, struct term *call)
{
	const char *end = read_type_name(parser->arena, parser->at, call);
	if (!end || call->number)
		return expected_in(parser, call, "the type of a struct");
	parser->at = end;
	return NULL;
}

static struct error *parse_member_path(struct parser *parser, struct term *call)
{
	const char *start = parser->at;
	for (;; parser->at++) {
		if (skip_word(parser->at) == parser->at)
			return expected_in(parser, call, "a member's name");
		parser->at = skip_word(parser->at);
		if (*parser->at != '.')
			break;
	}
	call->member = arena_strndup(parser->arena, start, (size_t)(parser->at - start));
	return NULL;
}

/* A single name may be a type or a variable, which only the debug info can tell. It is parsed as a variable. */
static bool take_sized_type(struct parser *parser, struct term *call)
{
	struct term type = *call;
	const char *end = read_type_name(parser->arena, parser->at, &type);
	if (!end || *end != ')' || !(type.number || strpbrk(type.name, " <")))
		return false;
	*call = type;
	parser->at = end;
	return true;
}

struct error *parse_sole_operand(struct parser *parser, struct term *parts)
{
	struct term *operand;
	TRY(parse_term(parser, &operand));
	parts->left = operand;
	return NULL;
}

/* Two colons start a name. */
struct error *parse_subscript(struct parser *parser, struct term *parts)
{
	struct term *first = NULL, *end = NULL;
	const char *at = skip_blanks(parser->at);
	if (*at != ':' || starts_with(at, "::"))
		TRY(parse_term(parser, &first));
	at = skip_blanks(parser->at);
	parts->kind = *at == ':' ? TERM_SLICE : TERM_INDEX;
	if (parts->kind == TERM_SLICE) {
		parser->at = skip_blanks(at + 1);
		if (*parser->at && *parser->at != ']')
			TRY(parse_term(parser, &end));
	}
	parts->right = first;
	parts->otherwise = end;
	return NULL;
}

static struct error *parse_scope(struct parser *parser, struct term *call)
{
	if (!parser->in_condition)
		return error_hint(scan_error(parser, parser->at - strlen("within("), parser->at,
		                             "within() is only for conditions"),
		                  "write 'if' before it");
	parser->at = skip_blanks(parser->at);
	return parse_function_name(parser, &call->name, &call->file);
}

struct error *parse_call_operands(struct parser *parser, struct term *call)
{
	if (call->kind == TERM_WITHIN)
		return parse_scope(parser, call);
	if (call->kind == TERM_SIZEOF && take_sized_type(parser, call))
		return NULL;
	TRY(parse_sole_operand(parser, call));
	if (call->kind == TERM_SIZEOF || call->kind == TERM_LENGTH)
		return NULL;
	TRY(parse_comma(parser, call));
	if (call->kind == TERM_CONTAINER) {
		TRY(parse_record_type(parser, call));
		TRY(parse_comma(parser, call));
	}
	return parse_member_path(parser, call);
}
