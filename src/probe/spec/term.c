#include "probe/spec/term.h"

#include "probe/spec/brackets.h"
#include "probe/spec/cast.h"
#include "probe/spec/leaf.h"

#define ARROW_SIGN "\u2192"

const struct operator_syntax operator_syntax[] = {
	[TERM_NEGATE] = { "-", 0 },      [TERM_NOT] = { "!", 0 },
	[TERM_COMPLEMENT] = { "~", 0 },  [TERM_MULTIPLY] = { "*", 10 },
	[TERM_DIVIDE] = { "/", 10 },     [TERM_REMAINDER] = { "%", 10 },
	[TERM_ADD] = { "+", 9 },         [TERM_SUBTRACT] = { "-", 9 },
	[TERM_SHIFT_LEFT] = { "<<", 8 }, [TERM_SHIFT_RIGHT] = { ">>", 8 },
	[TERM_LESS] = { "<", 7 },        [TERM_LESS_EQUAL] = { "<=", 7 },
	[TERM_GREATER] = { ">", 7 },     [TERM_GREATER_EQUAL] = { ">=", 7 },
	[TERM_EQUAL] = { "==", 6 },      [TERM_NOT_EQUAL] = { "!=", 6 },
	[TERM_MATCHES] = { "~", 6 },     [TERM_BIT_AND] = { "&", 5 },
	[TERM_BIT_XOR] = { "^", 4 },     [TERM_BIT_OR] = { "|", 3 },
	[TERM_AND] = { "&&", 2 },        [TERM_OR] = { "||", 1 },
};

static struct error *parse_unary(struct parser *parser, struct term **term);

/* The next token. parser->at stays at the end of the last one, where spans end. */
static const char *peek(const struct parser *parser)
{
	return parser->in_condition || parser->open_brackets ? skip_blanks(parser->at) : parser->at;
}

static bool take(struct parser *parser, const char *token)
{
	const char *at = peek(parser);
	if (!starts_with(at, token))
		return false;
	parser->at = at + strlen(token);
	return true;
}

static bool is_binary(enum term_operator operation)
{
	return operator_syntax[operation].precedence != 0;
}

/* The length of the longest binary operator at `at`, or 0. */
static size_t find_binary(const char *at, enum term_operator *operation)
{
	size_t longest = 0;
	for (enum term_operator each = 0; each < COUNT_OF(operator_syntax); each++) {
		const char *sign = operator_syntax[each].sign;
		if (is_binary(each) && *at == *sign && starts_with(at, sign) && strlen(sign) > longest) {
			longest = strlen(sign);
			*operation = each;
		}
	}
	return longest;
}

static const char *hint_after_term(const struct parser *parser, const char *at)
{
	if (*at == '=')
		return parser->in_condition ? "to compare, write =="
		                            : "a name is one word and '=', with no blanks: NAME=EXPR";
	if (*at == '(')
		return "an expression cannot call a function, but for sizeof, len, list and container_of";
	if (parser->at - parser->text >= 6 && starts_with(parser->at - 6, "sizeof"))
		return "write sizeof(x), with brackets";
	if (word_is(at, "and") || word_is(at, "or") || word_is(at, "if"))
		return "join conditions with && or ||";
	if (starts_with(at, "!~"))
		return "write !(TEXT ~ GLOB)";
	if (*at == ':' && parser->in_condition)
		return "a condition has no :TYPE; use a cast";
	if (*at == ',' && !parser->in_condition && !parser->open_brackets)
		return "blanks separate arguments";
	return NULL;
}

struct error *unexpected_after_term(const struct parser *parser, const char *at, const char *wanted)
{
	enum term_operator operation;
	size_t length = *at == '?' ? 1 : find_binary(at, &operation);
	if (starts_with(at, "->") || starts_with(at, ARROW_SIGN))
		return error_hint(scan_expected(parser, at, wanted),
		                  "write p->member with no blanks, before any :TYPE");
	if (length && !parser->in_condition)
		return error_hint(scan_error(parser, at, at + length, "the operator '%.*s' has no value on its left",
		                             (int)length, at),
		                  "a blank or a :TYPE ends an argument, so write a+b or (a + b); to filter hits, write "
		                  "'if' before the condition");
	struct error *error = scan_expected(parser, at, wanted);
	const char *hint = hint_after_term(parser, at);
	return hint ? error_hint(error, "%s", hint) : error;
}

/* Makes a term that reaches from `start` to the last token. */
static struct error *build(struct parser *parser, const char *start, struct term parts, struct term **term)
{
	const struct term *children[] = { parts.left, parts.right, parts.otherwise };
	for (size_t i = 0; i < COUNT_OF(children); i++)
		if (children[i])
			parts.height = MAX(parts.height, children[i]->height + 1);
	if (parts.height > SPEC_MAX_NESTING)
		return scan_too_deep(parser, start, parser->at);
	parts.span = scan_span(parser, start, parser->at);
	*term = arena_copy(parser->arena, &parts, sizeof(parts));
	return NULL;
}

/* Bounds the recursion on the way down, since a tree's height is known only on the way up. */
static struct error *parse_operand(struct parser *parser, struct error *(*parse)(struct parser *, struct term **),
                                   struct term **term)
{
	/* One more than the limit, as the sign of a negative number is not a level. */
	if (++parser->open_operators > SPEC_MAX_NESTING + 1)
		return scan_too_deep(parser, parser->at - 1, parser->at);
	TRY(parse(parser, term));
	parser->open_operators--;
	return NULL;
}

/* Reads what is between brackets into `parts`. */
typedef struct error *contents_parser(struct parser *parser, struct term *parts);

/* From just after the opening bracket. */
static struct error *parse_bracketed(struct parser *parser, contents_parser *parse_contents, struct term *parts)
{
	const char *opener = parser->at - 1;
	bool round = *opener == '(';
	if (++parser->open_brackets > SPEC_MAX_NESTING)
		return scan_too_deep(parser, opener, parser->at);
	TRY(parse_contents(parser, parts));
	if (!*peek(parser))
		return scan_error(parser, opener, opener + 1, "this '%c' is never closed", *opener);
	if (!take(parser, round ? ")" : "]"))
		return unexpected_after_term(parser, peek(parser), round ? "')'" : "']'");
	parser->open_brackets--;
	return NULL;
}

bool at_fetch(const char *at)
{
	if (!is_one_of(*at, "+-"))
		return false;
	const char *number = at + 1 + (at[1] == 'u');
	return is_digit(*number) && *skip_word(number) == '(';
}

static struct error *parse_primary(struct parser *parser, struct term **term)
{
	const char *start = parser->at = peek(parser);
	struct term parts = { 0 };
	if (take(parser, "(")) {
		TRY(parse_bracketed(parser, parse_sole_operand, &parts));
		*term = arena_copy(parser->arena, parts.left, sizeof(parts));
		return NULL;
	}
	if (at_fetch(start)) {
		TRY(parse_offset(parser, &parts.offset, &parts.user));
		parser->at++;
		parts.kind = TERM_FETCH;
		TRY(parse_bracketed(parser, parse_sole_operand, &parts));
	} else if (take_call_name(parser, &parts)) {
		TRY(parse_bracketed(parser, parse_call_operands, &parts));
	} else {
		TRY(parse_leaf(parser, &parts));
	}
	return build(parser, start, parts, term);
}

/* Debug info calls the fields of a Rust tuple __0, __1 and so on. */
static struct error *parse_member(struct parser *parser, struct term *member)
{
	const char *start = peek(parser), *end = skip_word(start);
	if (end == start)
		return scan_expected(parser, start, "a member's name");
	member->kind = TERM_MEMBER;
	member->name = arena_printf(parser->arena, "%s%.*s", is_digit(*start) ? "__" : "", (int)(end - start), start);
	parser->at = end;
	return NULL;
}

static bool at_moment_mark(const char *at)
{
	return *at == '@' && (word_is(at + 1, "entry") || word_is(at + 1, "return"));
}

/* Any @ but the @user that ends an ARG is a mistake by now. */
static struct error *check_stray_mark(const struct parser *parser)
{
	const char *at = parser->at;
	if (*at != '@' || (word_is(at + 1, "user") && !parser->in_condition))
		return NULL;
	if (at_moment_mark(at))
		return scan_error(parser, at, skip_word(at + 1), "@entry or @return is given twice");
	return error_hint(scan_expected(parser, at + 1, "'entry', 'return' or a variable's source file after '@'"),
	                  "write VAR@entry, VAR@return or VAR@file.c; an unusual file name goes in quotes");
}

static struct error *wrap_at_entry(struct parser *parser, const char *start, struct term **term)
{
	const struct term *root = *term;
	while (root->left)
		root = root->left;
	if (term_is_builtin(root, BUILTIN_RETVAL) || term_is_builtin(root, BUILTIN_DURATION))
		return scan_error(parser, start, parser->at, "$%s does not exist at entry",
		                  builtin_names[root->builtin]);
	return build(parser, start, (struct term){ .kind = TERM_AT_ENTRY, .left = *term }, term);
}

static struct error *wrap_at_return(struct parser *parser, const char *start, const char *mark, struct term **term)
{
	if (parser->place != PLACE_CALL && parser->place != PLACE_RETURN)
		return error_hint(
			scan_error(parser, mark, skip_word(mark + 1), "@return exists only where a function returns"),
			"probe FUNC%%return, or FUNC() for the arguments and the result together");
	return build(parser, start, (struct term){ .kind = TERM_AT_RETURN, .left = *term }, term);
}

static struct error *parse_postfix(struct parser *parser, struct term **term)
{
	const char *start = peek(parser), *mark = NULL;
	TRY(parse_primary(parser, term));
	for (;;) {
		if (!mark && at_moment_mark(parser->at)) {
			mark = parser->at;
			parser->at = skip_word(mark + 1);
		}
		struct term parts = { .left = *term, .arrow = take(parser, "->") || take(parser, ARROW_SIGN) };
		if (parts.arrow || take(parser, "."))
			TRY(parse_member(parser, &parts));
		else if (take(parser, "["))
			TRY(parse_bracketed(parser, parse_subscript, &parts));
		else
			break;
		TRY(build(parser, start, parts, term));
	}
	TRY(check_stray_mark(parser));
	if (!mark)
		return NULL;
	return word_is(mark + 1, "entry") ? wrap_at_entry(parser, start, term)
	                                  : wrap_at_return(parser, start, mark, term);
}

static bool take_prefix(struct parser *parser, struct term *parts)
{
	if (take(parser, "*")) {
		parts->kind = TERM_DEREFERENCE;
		return true;
	}
	if (take(parser, "&")) {
		parts->kind = TERM_ADDRESS;
		return true;
	}
	for (enum term_operator each = 0; each < COUNT_OF(operator_syntax); each++) {
		if (!is_binary(each) && take(parser, operator_syntax[each].sign)) {
			parts->kind = TERM_UNARY;
			parts->operation = each;
			return true;
		}
	}
	return *parser->at == '(' && parse_cast_type(parser, parts);
}

static struct error *parse_unary(struct parser *parser, struct term **term)
{
	const char *start = parser->at = peek(parser);
	struct term parts = { 0 };
	if (at_fetch(start))
		return parse_postfix(parser, term);
	if (take(parser, "+"))
		return parse_operand(parser, parse_unary, term);
	if (!take_prefix(parser, &parts))
		return parse_postfix(parser, term);
	TRY(parse_operand(parser, parse_unary, term));
	if (*start == '-' && (*term)->kind == TERM_INTEGER) {
		negate_integer(*term);
		(*term)->span = scan_span(parser, start, parser->at);
		return NULL;
	}
	parts.left = *term;
	return build(parser, start, parts, term);
}

static struct error *parse_variant_test(struct parser *parser, const char *start, struct term **term)
{
	const char *name = skip_blanks(skip_word(peek(parser))), *end = skip_qualified_name(name);
	if (end == name)
		return scan_expected(parser, name, "a variant's name after 'is'");
	parser->at = end;
	return build(parser, start,
	             (struct term){ .kind = TERM_IS,
	                            .left = *term,
	                            .name = arena_strndup(parser->arena, name, (size_t)(end - name)) },
	             term);
}

static struct error *parse_binary(struct parser *parser, unsigned lowest, struct term **term)
{
	const char *start = peek(parser);
	TRY(parse_unary(parser, term));
	for (;;) {
		if (word_is(peek(parser), "is") && lowest <= operator_syntax[TERM_EQUAL].precedence) {
			TRY(parse_variant_test(parser, start, term));
			continue;
		}
		struct term parts = { .kind = TERM_BINARY, .left = *term };
		size_t length = find_binary(peek(parser), &parts.operation);
		unsigned precedence = operator_syntax[parts.operation].precedence;
		if (!length || precedence < lowest)
			return NULL;
		parser->at = peek(parser) + length;
		TRY(parse_binary(parser, precedence + 1, term));
		parts.right = *term;
		TRY(build(parser, start, parts, term));
	}
}

struct error *parse_term(struct parser *parser, struct term **term)
{
	const char *start = peek(parser);
	TRY(parse_binary(parser, LOWEST_BINARY_PRECEDENCE, term));
	if (!take(parser, "?"))
		return NULL;
	struct term parts = { .kind = TERM_CHOICE, .left = *term };
	TRY(parse_operand(parser, parse_term, term));
	parts.right = *term;
	if (!take(parser, ":"))
		return unexpected_after_term(parser, peek(parser), "the ':' of '?:'");
	TRY(parse_operand(parser, parse_term, term));
	parts.otherwise = *term;
	return build(parser, start, parts, term);
}
