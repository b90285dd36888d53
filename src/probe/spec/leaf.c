#include "probe/spec/leaf.h"

#include "base/text.h"
#include "probe/spec/name.h"
#include "probe/spec/number.h"

const char *const builtin_names[] = {
	[BUILTIN_RETVAL] = "retval",     [BUILTIN_PARAMS] = "params",  [BUILTIN_VARS] = "vars",
	[BUILTIN_PID] = "pid",           [BUILTIN_TID] = "tid",        [BUILTIN_COMM] = "comm",
	[BUILTIN_DURATION] = "duration", [BUILTIN_STACK] = "stack",    [BUILTIN_STACK_SLOT] = "stack",
	[BUILTIN_ARGUMENT] = "arg",      [BUILTIN_CPU] = "cpu",        [BUILTIN_ERRNO] = "errno",
	[BUILTIN_LINE] = "line",         [BUILTIN_GOROUTINE] = "goid",
};

/* Macros and keywords, which debug info does not have. In an ARG they are names, as a variable may be called so. */
static const struct {
	const char *name;
	unsigned value;
} constants[] = { { "NULL", 0 }, { "nullptr", 0 }, { "false", 0 }, { "true", 1 } };

enum { LARGEST_BUILTIN_NUMBER = 2048 };

static const char *take_text(struct parser *parser, const char *end)
{
	const char *text = arena_strndup(parser->arena, parser->at, (size_t)(end - parser->at));
	parser->at = end;
	return text;
}

const char *skip_qualified_name(const char *at)
{
	for (const char *end = at;; at = end) {
		const char *word = starts_with(at, "::") ? at + 2 : at;
		end = skip_word(word);
		if (end == word || is_digit(*word))
			return at;
	}
}

void negate_integer(struct term *term)
{
	term->number = low_bits(0 - term->number, term->is_unsigned && !term->is_long ? 32 : 64);
}

struct error *parse_offset(struct parser *parser, int64_t *offset, bool *user)
{
	const char *start = parser->at++;
	if (user && *parser->at == 'u') {
		*user = true;
		parser->at++;
	}
	uint64_t size;
	TRY(scan_unsigned(parser, 0, "an offset", &size));
	if (size > INT64_MAX)
		return scan_error(parser, start, parser->at, "this offset is too large");
	*offset = *start == '-' ? -(int64_t)size : (int64_t)size;
	return NULL;
}

/* The file of VAR@FILE ends with its suffix, since a member may follow. */
static const char *find_file_end(const char *start)
{
	for (const char *at = skip_word(start);; at = skip_word(at + 1)) {
		if (*at != '/' && has_source_suffix(start, (size_t)(at - start)))
			return at;
		if (!is_one_of(*at, "./-+"))
			return NULL;
	}
}

static struct error *parse_variable_file(struct parser *parser, struct term *term)
{
	if (*parser->at != '@')
		return NULL;
	const char *start = parser->at + 1;
	if (is_quote(*start)) {
		AUTO_BUF struct buf file = { 0 };
		parser->at = start;
		TRY(scan_quoted_name(parser, &file));
		term->file = arena_strdup(parser->arena, buf_string(&file));
		return NULL;
	}
	const char *end = find_file_end(start);
	if (end && !(word_is(start, "entry") && *skip_word(start) != '/')) {
		parser->at = start;
		term->file = take_text(parser, end);
	}
	return NULL;
}

static struct error *parse_variable(struct parser *parser, struct term *term)
{
	const char *end = skip_qualified_name(parser->at);
	if (end == parser->at || word_is(parser->at, "if") || word_is(parser->at, "const"))
		return scan_expected(parser, parser->at, parser->in_condition ? "a value" : "a variable");
	const char *name = take_text(parser, end);
	for (size_t i = 0; parser->in_condition && i < COUNT_OF(constants); i++) {
		if (same_text(name, constants[i].name)) {
			term->kind = TERM_INTEGER;
			term->number = constants[i].value;
			return NULL;
		}
	}
	term->kind = TERM_NAME;
	term->name = name;
	return parse_variable_file(parser, term);
}

static struct error *parse_string(struct parser *parser, struct term *term)
{
	AUTO_BUF struct buf bytes = { 0 };
	TRY(scan_quoted(parser, &bytes));
	term->kind = TERM_STRING;
	term->number = bytes.length;
	term->name = arena_copy(parser->arena, buf_string(&bytes), bytes.length + 1);
	return NULL;
}

/* One byte is a char, as in C; a longer character is its code point, as in Rust and Go. */
static struct error *parse_character(struct parser *parser, struct term *term)
{
	const char *start = parser->at;
	AUTO_BUF struct buf bytes = { 0 };
	TRY(scan_quoted(parser, &bytes));
	uint32_t character;
	term->kind = TERM_INTEGER;
	term->is_high_byte = bytes.length == 1 && (uint8_t)bytes.data[0] > INT8_MAX;
	if (bytes.length == 1)
		term->number = (uint64_t)sign_extend((uint8_t)bytes.data[0], 8);
	else if (bytes.length && utf8_decode(bytes.data, bytes.length, &character) == bytes.length)
		term->number = character;
	else
		return error_hint(scan_error(parser, start, parser->at, "single quotes hold one character"),
		                  "a string goes in double quotes");
	return NULL;
}

static struct error *parse_immediate(struct parser *parser, struct term *term)
{
	if (*++parser->at == '"')
		return parse_string(parser, term);
	bool negative = *parser->at == '-';
	parser->at += is_one_of(*parser->at, "+-");
	const char *start = parser->at;
	if (!is_digit(*start))
		return scan_expected(parser, start, "a number or a string after the backslash");
	TRY(scan_number(parser, term));
	if (term->kind != TERM_INTEGER)
		return scan_error(parser, start, parser->at, "an immediate is an integer or a string");
	if (negative)
		negate_integer(term);
	return NULL;
}

static struct error *parse_register(struct parser *parser, struct term *term)
{
	const char *end = skip_word(++parser->at);
	if (end == parser->at)
		return scan_expected(parser, end, "a register");
	if (word_is(parser->at, "return"))
		return error_hint(scan_error(parser, parser->at - 1, end, "%%return is not a register"),
		                  "write FUNC%%return with no blank; the result is $retval");
	term->kind = TERM_REGISTER;
	term->name = take_text(parser, end);
	return NULL;
}

static struct error *parse_symbol(struct parser *parser, struct term *term)
{
	term->kind = TERM_SYMBOL;
	if (is_digit(*++parser->at)) {
		uint64_t address;
		TRY(scan_unsigned(parser, 0, "an address", &address));
		term->offset = (int64_t)address;
		return NULL;
	}
	const char *end = skip_qualified_name(parser->at);
	if (end == parser->at)
		return scan_expected(parser, end, "a symbol or an address after '@'");
	while (end[0] == '.' && is_digit(end[1])) /* a static local, such as count.0 */
		end = skip_word(end + 1);
	term->name = take_text(parser, end);
	return is_one_of(end[0], "+-") && is_digit(end[1]) ? parse_offset(parser, &term->offset, NULL) : NULL;
}

static bool find_builtin(const char *name, struct term *term)
{
	for (enum builtin builtin = 0; builtin < COUNT_OF(builtin_names); builtin++) {
		if (!starts_with(name, builtin_names[builtin]))
			continue;
		const char *rest = name + strlen(builtin_names[builtin]);
		bool numbered = builtin == BUILTIN_STACK_SLOT || builtin == BUILTIN_ARGUMENT;
		bool has_number = *rest && !rest[strspn(rest, "0123456789")];
		if (numbered ? has_number : !*rest || (builtin == BUILTIN_RETVAL && has_number && *rest != '0')) {
			term->builtin = builtin;
			term->number = strtoull(rest, NULL, 10);
			if (builtin == BUILTIN_RETVAL && term->number == 1)
				term->number = 0;
			return true;
		}
	}
	return false;
}

/* Why the built-in value cannot be used here, or NULL. */
static const char *builtin_misuse(const struct parser *parser, const struct term *term, const char **hint)
{
	bool in_call = parser->place == PLACE_CALL;
	if (term->builtin == BUILTIN_RETVAL && !in_call && parser->place != PLACE_RETURN) {
		*hint = "probe FUNC%return, or FUNC() for the arguments and the result together";
		return "exists only where a function returns";
	}
	if (term->builtin == BUILTIN_DURATION && !in_call) {
		*hint = "FUNC() always records the duration; to filter, write FUNC() if $duration > 2ms";
		return "exists only in a call";
	}
	if (term->builtin == BUILTIN_PARAMS || term->builtin == BUILTIN_VARS) {
		*hint = "write it alone, with no name, type or operator";
		return "stands for several arguments";
	}
	if ((term->builtin == BUILTIN_ARGUMENT && term->number == 0) || term->number > LARGEST_BUILTIN_NUMBER) {
		*hint = "arguments count from $arg1, and stack slots from $stack0 to $stack2048";
		return "is out of range";
	}
	return NULL;
}

static struct error *parse_builtin(struct parser *parser, struct term *term)
{
	const char *start = parser->at++;
	const char *name = take_text(parser, skip_word(parser->at));
	const char *hint =
		"there are $retval, $retvalN, $errno, $line, $params, $vars, $pid, $tid, $goid, $comm, $cpu, "
		"$duration, $argN, $stack and $stackN";
	term->kind = TERM_BUILTIN;
	const char *problem =
		find_builtin(name, term) ? builtin_misuse(parser, term, &hint) : "is not a built-in value";
	return problem ? error_hint(scan_error(parser, start, parser->at, "$%s %s", name, problem), "%s", hint) : NULL;
}

struct error *parse_leaf(struct parser *parser, struct term *term)
{
	const char *at = parser->at;
	switch (*at) {
	case '"':
		return parse_string(parser, term);
	case '\'':
		return parse_character(parser, term);
	case '\\':
		return parse_immediate(parser, term);
	case '%':
		return parse_register(parser, term);
	case '@':
		return parse_symbol(parser, term);
	case '$':
		return parse_builtin(parser, term);
	default:
		return is_digit(at[*at == '.']) ? scan_number(parser, term) : parse_variable(parser, term);
	}
}
