/*
 * A whole spec: its head, its arguments, its spans and its condition.
 *
 *     slow=parse()   len text:string   begins job(id)   if $duration > 2ms
 *     place.c        term.c, format.c  as arguments     term.c
 */
#include "probe/spec/spec.h"

#include "probe/spec/brackets.h"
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

static struct error *parse_type_and_space(struct parser *parser, struct argument *argument)
{
	take_user_mark(parser, argument);
	if (*parser->at == ':') {
		parser->at++;
		TRY(parse_format(parser, argument));
		take_user_mark(parser, argument);
	}
	return NULL;
}

static struct error *parse_argument(struct parser *parser, struct spec *spec)
{
	const char *start = parser->at;
	struct argument argument = { 0 };
	if (spec->marks.count)
		return error_hint(scan_expected(parser, start, "'begins', 'ends' or 'if'"),
		                  "the ARGs come first: PLACE ARG... begins NAME(KEY, ...) if CONDITION");
	TRY(parse_argument_name(parser, spec, &argument));
	TRY(parse_expression(parser, &argument));
	TRY(parse_type_and_space(parser, &argument));
	if (!ends_word(parser->at))
		return unexpected_after_term(parser, parser->at, "a blank after the argument");
	argument.span = scan_span(parser, start, parser->at);
	PUSH(parser->arena, &spec->args, argument);
	return NULL;
}

const struct span_mark *spec_mark(const struct spec *spec, const char *name, bool is_end)
{
	FOR_EACH(mark, &spec->marks)
		if (mark->is_end == is_end && same_text(mark->name, name))
			return mark;
	return NULL;
}

/* Anywhere else the two words are names, as in `f begins len(v)`: that has always been two arguments. */
static bool at_mark(const struct parser *parser)
{
	if (!word_is(parser->at, "begins") && !word_is(parser->at, "ends"))
		return false;
	struct parser name = *parser;
	name.at = skip_blanks(skip_word(parser->at));
	const char *end = skip_word(name.at);
	return end > name.at && *end == '(' && !word_is(name.at, "if") && !take_call_name(&name, &(struct term){ 0 });
}

static struct error *parse_key(struct parser *parser, struct span_mark *mark)
{
	const char *start = parser->at;
	struct term *term;
	TRY(parse_term(parser, &term));
	struct argument key = { .term = term,
		                .text = arena_strndup(parser->arena, start, (size_t)(parser->at - start)) };
	TRY(parse_type_and_space(parser, &key));
	key.span = scan_span(parser, start, parser->at);
	PUSH(parser->arena, &mark->keys, key);
	return NULL;
}

/* From the opening bracket. */
static struct error *parse_keys(struct parser *parser, struct span_mark *mark)
{
	const char *opener = parser->at;
	parser->at = skip_blanks(opener + 1);
	parser->open_brackets++;
	for (bool has_more = *parser->at && *parser->at != ')'; has_more;) {
		TRY(parse_key(parser, mark));
		parser->at = skip_blanks(parser->at);
		if ((has_more = *parser->at == ','))
			parser->at = skip_blanks(parser->at + 1);
	}
	parser->open_brackets--;
	if (!*parser->at)
		return scan_error(parser, opener, opener + 1, "this '(' is never closed");
	if (*parser->at != ')')
		return scan_expected(parser, parser->at, "',' or ')' after the key");
	parser->at++;
	return ends_word(parser->at) ? NULL : scan_expected(parser, parser->at, "a blank after the keys");
}

static struct error *parse_mark(struct parser *parser, struct spec *spec)
{
	const char *start = parser->at, *name = skip_blanks(skip_word(start));
	parser->at = skip_word(name);
	struct span_mark mark = { .name = arena_strndup(parser->arena, name, (size_t)(parser->at - name)),
		                  .is_end = word_is(start, "ends") };
	struct error *error = scan_check_identifier(parser, name, parser->at);
	if (error)
		return error_hint(error, "a span's name has ASCII letters, digits and _, and starts with no digit");
	TRY(parse_keys(parser, &mark));
	if (spec_mark(spec, mark.name, mark.is_end))
		return scan_error(parser, start, parser->at, "the spec %s '%s' twice", mark.is_end ? "ends" : "begins",
		                  mark.name);
	mark.span = scan_span(parser, start, parser->at);
	PUSH(parser->arena, &spec->marks, mark);
	for (struct span_mark *at = &spec->marks.items[spec->marks.count - 1];
	     mark.is_end && at > spec->marks.items && !at[-1].is_end; at--) {
		at[0] = at[-1];
		at[-1] = mark;
	}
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
	while (*(parser.at = skip_blanks(parser.at))) {
		if (word_is(parser.at, "if"))
			TRY(parse_condition(&parser, &parsed));
		else
			TRY(at_mark(&parser) ? parse_mark(&parser, &parsed) : parse_argument(&parser, &parsed));
	}
	*spec = arena_copy(arena, &parsed, sizeof(parsed));
	return NULL;
}
