/*
 * A whole spec: its head, its arguments and its condition.
 *
 *     slow=parse()   len text:string   if $duration > 2ms
 *     place.c        term.c, format.c  term.c
 */
#include "probe/spec/spec.h"

#include "probe/spec/format.h"
#include "probe/spec/leaf.h"
#include "probe/spec/place.h"
#include "probe/spec/term.h"

static struct error *parse_argument_name(struct parser *parser, const struct spec *spec, struct argument *argument)
{
	const char *start = parser->at, *end = skip_word(start);
	if (end == start || end[0] != '=' || end[1] == '=')
		return NULL;
	TRY(scan_check_identifier(parser, start, end));
	argument->name = arena_strndup(parser->arena, start, (size_t)(end - start));
	FOR_EACH(earlier, &spec->args)
		if (same_text(earlier->name, argument->name))
			return scan_error(parser, start, end, "two arguments are named '%s'", argument->name);
	parser->at = end + 1;
	return NULL;
}

/* $params and $vars, which are whole arguments and never operands. */
static struct term *take_variable_list(struct parser *parser)
{
	const char *start = parser->at;
	if (*start != '$' || !ends_word(skip_word(start + 1)))
		return NULL;
	bool params = word_is(start + 1, builtin_names[BUILTIN_PARAMS]);
	if (!params && !word_is(start + 1, builtin_names[BUILTIN_VARS]))
		return NULL;
	parser->at = skip_word(start + 1);
	struct term *term = ARENA_NEW(parser->arena, struct term);
	term->kind = TERM_BUILTIN;
	term->builtin = params ? BUILTIN_PARAMS : BUILTIN_VARS;
	term->span = scan_span(parser, start, parser->at);
	return term;
}

/* In `a + b`, `a +b` or `a > 1`, a blank has parted the operator from its left side. */
static bool at_stray_operator(const char *at)
{
	if (*at == '+' && !at_fetch(at))
		return true;
	size_t length = strspn(at, "+-*/%<>=!~&|^?");
	return length &&
	       (ends_word(at + length) || is_one_of(*at, "/<>=|^?") || starts_with(at, "!=") || starts_with(at, "->"));
}

static struct error *parse_expression(struct parser *parser, struct argument *argument)
{
	const char *start = parser->at;
	if (at_stray_operator(start))
		return unexpected_after_term(parser, start, "an argument");
	struct term *term = argument->name ? NULL : take_variable_list(parser);
	if (!term)
		TRY(parse_term(parser, &term));
	bool is_literal = term->kind == TERM_INTEGER || term->kind == TERM_REAL || term->kind == TERM_STRING;
	if (is_literal && *start != '\\')
		return error_hint(scan_error(parser, start, parser->at, "expected a variable, not a constant"),
		                  "a line is FUNC:12, with no blank; to record a constant, write \\12 or \\\"text\"");
	argument->term = term;
	argument->text = arena_strndup(parser->arena, start, (size_t)(parser->at - start));
	return NULL;
}

static void take_user_mark(struct parser *parser, struct argument *argument)
{
	if (*parser->at == '@' && word_is(parser->at + 1, "user")) {
		argument->user = true;
		parser->at += strlen("@user");
	}
}

static struct error *parse_argument(struct parser *parser, struct spec *spec)
{
	const char *start = parser->at;
	struct argument argument = { 0 };
	TRY(parse_argument_name(parser, spec, &argument));
	TRY(parse_expression(parser, &argument));
	take_user_mark(parser, &argument);
	if (*parser->at == ':') {
		parser->at++;
		TRY(parse_format(parser, &argument));
		take_user_mark(parser, &argument);
	}
	if (!ends_word(parser->at))
		return unexpected_after_term(parser, parser->at, "a blank after the argument");
	argument.span = scan_span(parser, start, parser->at);
	PUSH(parser->arena, &spec->args, argument);
	return NULL;
}

static struct error *parse_condition(struct parser *parser, struct spec *spec)
{
	struct term *condition;
	parser->at += strlen("if");
	parser->in_condition = true;
	TRY(parse_term(parser, &condition));
	spec->condition = condition;
	const char *rest = skip_blanks(parser->at);
	return *rest ? unexpected_after_term(parser, rest, "an operator or the end of the condition") : NULL;
}

struct error *spec_parse(struct arena *arena, const char *text, const struct spec **spec)
{
	struct parser parser;
	TRY(scan_start(arena, text, &parser));
	struct spec parsed = { .text = parser.text };
	TRY(parse_head(&parser, &parsed));
	parser.place = parsed.place.kind;
	while (*(parser.at = skip_blanks(parser.at)))
		TRY(word_is(parser.at, "if") ? parse_condition(&parser, &parsed) : parse_argument(&parser, &parsed));
	*spec = arena_copy(arena, &parsed, sizeof(parsed));
	return NULL;
}
