#include "probe/spec/place.h"

#include "probe/spec/name.h"
#include "probe/spec/number.h"
#include "probe/spec/term.h"

static const char escape_hint[] = "inside a name, write a backslash before = @ + : ; and %, or put the name in quotes";

static bool take(struct parser *parser, char character)
{
	if (*parser->at != character)
		return false;
	parser->at++;
	return true;
}

static struct error *parse_needed_name(struct parser *parser, const char *wanted, const char **name)
{
	TRY(parse_name(parser, name));
	return **name ? NULL : scan_expected(parser, parser->at, wanted);
}

/* Where the name at `at` ends, or NULL if it is malformed. */
static const char *find_name_end(const struct parser *parser, const char *at)
{
	struct parser ahead = *parser;
	const char *name;
	ahead.at = at;
	struct error *error = parse_name(&ahead, &name);
	const char *end = error ? NULL : ahead.at;
	error_free(error);
	return end;
}

static struct error *take_label(struct parser *parser, const char *end, const char **label)
{
	TRY(scan_check_identifier(parser, parser->at, end));
	*label = arena_strndup(parser->arena, parser->at, (size_t)(end - parser->at));
	parser->at = end + 1;
	return NULL;
}

static struct error *parse_event_name(struct parser *parser, struct spec *spec)
{
	if (!strchr(parser->at, '='))
		return NULL;
	const char *first = find_name_end(parser, parser->at);
	const char *last = first && *first == ':' ? find_name_end(parser, first + 1) : first;
	if (!last || *last != '=')
		return NULL;
	if (first != last)
		TRY(take_label(parser, first, &spec->group));
	return take_label(parser, last, &spec->name);
}

static struct error *parse_file(struct parser *parser, const char **file)
{
	if (!take(parser, '@'))
		return NULL;
	if (*parser->at == '@')
		return error_hint(scan_expected(parser, parser->at, "a source file"),
		                  "a symbol's version is written NAME\\@VERSION");
	if (word_is(parser->at, "return") && ends_word(skip_word(parser->at)))
		return error_hint(scan_expected(parser, parser->at, "a source file"), "a return probe is FUNC%%return");
	return parse_needed_name(parser, "a source file", file);
}

/* A pattern such as `free(*` leaves a bracket open: it ends at its first blank. */
static const char *find_pattern_end(const char *at)
{
	const char *first_blank = NULL;
	unsigned depth = 0;
	bool quoted = false;
	for (; *at && (depth || quoted || !blank_length(at)); at++) {
		if (!first_blank && blank_length(at))
			first_blank = at;
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '"')
			quoted = !quoted;
		else if (!quoted && is_one_of(*at, "(["))
			depth++;
		else if (!quoted && depth && is_one_of(*at, ")]"))
			depth--;
	}
	return (depth || quoted) && first_blank ? first_blank : at;
}

/* Escapes of the glob's own signs stay, for the matcher. */
static struct error *take_bare_pattern(struct parser *parser, struct buf *pattern)
{
	const char *end = find_pattern_end(parser->at);
	if (end == parser->at || is_curly_quote(parser->at))
		return scan_expected(parser, parser->at, "a pattern");
	while (parser->at < end) {
		if (*parser->at == '\\' && parser->at + 1 < end) {
			if (!is_one_of(parser->at[1], "=@+:;%\"' "))
				buf_char(pattern, '\\');
			parser->at++;
		}
		buf_char(pattern, *parser->at++);
	}
	return NULL;
}

static struct error *parse_pattern(struct parser *parser, struct place *place)
{
	AUTO_BUF struct buf pattern = { 0 };
	TRY(is_quote(*parser->at) ? scan_quoted_name(parser, &pattern) : take_bare_pattern(parser, &pattern));
	place->pattern = arena_strdup(parser->arena, buf_string(&pattern));
	return NULL;
}

static struct error *parse_suffix(struct parser *parser, struct place *place)
{
	if (starts_with(parser->at, ":*")) {
		place->kind = PLACE_LINES;
		parser->at += strlen(":*");
		return NULL;
	}
	if (take(parser, ':')) {
		place->kind = PLACE_LINE;
		if (skip_word(parser->at) != parser->at && !is_digit(*parser->at))
			return error_hint(scan_expected(parser, parser->at, "a line number"),
			                  "a scope is written A::B, and an existing event GROUP:EVENT");
		return scan_unsigned(parser, 10, "a line number", &place->number);
	}
	if (take(parser, '+')) {
		place->kind = PLACE_OFFSET;
		if (!is_digit(*parser->at))
			return error_hint(scan_expected(parser, parser->at, "an offset"), "%s", escape_hint);
		return scan_unsigned(parser, 0, "an offset", &place->number);
	}
	if (take(parser, ';')) {
		place->kind = PLACE_PATTERN;
		return parse_pattern(parser, place);
	}
	if (take(parser, '%')) {
		place->kind = PLACE_RETURN;
		if (!word_is(parser->at, "return"))
			return scan_expected(parser, parser->at, "'return' or 'write' after '%'");
		parser->at = skip_word(parser->at);
	} else if (starts_with(parser->at, "()")) {
		place->kind = PLACE_CALL;
		parser->at += 2;
	}
	return NULL;
}

static struct error *check_line(const struct parser *parser, const char *start, const char *function, uint64_t line)
{
	if (!function && line == 0)
		return scan_error(parser, start, parser->at, "a file's lines count from 1");
	if (line > INT32_MAX)
		return scan_error(parser, start, parser->at, "no source file has so many lines");
	return NULL;
}

static struct error *parse_source_place(struct parser *parser, struct place *place)
{
	const char *start = parser->at;
	TRY(parse_needed_name(parser, "a function or a source file", &place->function));
	TRY(parse_file(parser, &place->file));
	TRY(parse_suffix(parser, place));
	if (!place->file)
		TRY(parse_file(parser, &place->file));
	bool in_lines = place->kind == PLACE_LINE || place->kind == PLACE_LINES || place->kind == PLACE_PATTERN;
	if (in_lines && !place->file && spec_names_file(place->function)) {
		place->file = place->function;
		place->function = NULL;
	}
	if (place->function && is_digit(*start) && !spec_names_file(place->function))
		return error_hint(scan_error(parser, start, skip_word(start), "a function cannot start with a digit"),
		                  "an address is written 0x401000, and a line FILE:12");
	return place->kind == PLACE_LINE ? check_line(parser, start, place->function, place->number) : NULL;
}

/* perf also writes %sdt_PROVIDER:NAME, and %NAME for any provider. */
static struct error *parse_sdt(struct parser *parser, struct place *place)
{
	place->kind = PLACE_SDT;
	place->provider = "*";
	take(parser, '%');
	const char *end = find_name_end(parser, parser->at);
	if (end && *end == ':') {
		if (starts_with(parser->at, "sdt_"))
			parser->at += strlen("sdt_");
		TRY(parse_needed_name(parser, "a provider", &place->provider));
		take(parser, ':');
	} else if (word_is(parser->at, "return")) {
		return scan_expected(parser, parser->at - 1, "a function before %return");
	}
	return parse_needed_name(parser, "the name of an SDT probe", &place->function);
}

static bool at_sdt(const struct parser *parser)
{
	const char *end = starts_with(parser->at, "sdt_") ? find_name_end(parser, parser->at) : NULL;
	return *parser->at == '%' || (end && *end == ':' && !is_digit(end[1]));
}

static bool at_address(const char *at)
{
	return at[0] == '0' && is_one_of(at[1], "xX") && !is_one_of(*skip_word(at), "./-");
}

static struct error *unexpected_after_place(const struct parser *parser, const struct place *place)
{
	struct error *error = scan_expected(parser, parser->at, "a blank after the place");
	if (error->hint)
		return error;
	if (*parser->at == ',')
		return error_hint(error, "a spec has one place; give each its own spec");
	if (place->kind == PLACE_ADDRESS || place->kind == PLACE_SDT)
		return error_hint(error, "only a function takes :LINE, +OFFSET, %%return, ;PATTERN or ()");
	if (place->kind != PLACE_ENTRY)
		return error_hint(error, "a place has at most one of :LINE, +OFFSET, %%return, ;PATTERN and ()");
	return error_hint(error, "%s", escape_hint);
}

static const char *skip_event_glob(const char *at)
{
	for (at = skip_word(at); is_one_of(*at, "*?[-"); at = skip_word(at + 1))
		if (*at == '[' && strchr(at, ']'))
			at = strchr(at, ']');
	return at;
}

/* Where the GROUP:EVENT at `text` ends, or NULL if the word is none. */
static const char *find_event_end(const char *text)
{
	const char *colon = skip_event_glob(text);
	if (colon == text || *colon != ':' || starts_with(text, "sdt_"))
		return NULL;
	const char *event = colon + 1, *end = skip_event_glob(event);
	return ends_word(end) && event + strspn(event, "0123456789-") < end ? end : NULL;
}

static bool is_within_quotes(const char *text, const char *end)
{
	char quote = 0;
	for (const char *at = text; at < end; at += *at == '\\' ? 2 : 1)
		if (quote ? *at == quote : is_one_of(*at, "\"'"))
			quote = quote ? '\0' : *at;
	return quote != 0;
}

/* Where the %write of the word at `text` starts, or NULL. */
static const char *find_write_mark(const char *text)
{
	const char *end = text;
	while (!ends_word(end))
		end++;
	const char *mark = end - MIN(strlen("%write"), (size_t)(end - text));
	bool is_plain = mark > text && mark[-1] != '\\' && !memchr(text, ';', (size_t)(mark - text));
	return is_plain && starts_with(mark, "%write") && !is_within_quotes(text, mark) ? mark : NULL;
}

/* The term's parser would take the mark for a remainder, so it gets a text that ends there. */
static struct error *parse_written(struct parser *parser, const char *mark, struct place *place)
{
	struct parser variable = *parser;
	struct term *term;
	variable.text = arena_strndup(parser->arena, parser->text, (size_t)(mark - parser->text));
	variable.at = variable.text + (parser->at - parser->text);
	TRY(parse_term(&variable, &term));
	if (*variable.at)
		return unexpected_after_term(&variable, variable.at, "%write after the variable");
	*place = (struct place){ .kind = PLACE_WRITE, .written = term, .written_source = variable.text };
	parser->at = mark + strlen("%write");
	return NULL;
}

static struct error *parse_place(struct parser *parser, struct place *place)
{
	const char *start = parser->at;
	if (*start == '#' || (word_is(start, "if") && ends_word(skip_word(start))))
		return scan_expected(parser, start, "a function or a source file");
	if (find_write_mark(start)) {
		TRY(parse_written(parser, find_write_mark(start), place));
	} else if (at_address(start)) {
		place->kind = PLACE_ADDRESS;
		TRY(scan_unsigned(parser, 0, "an address", &place->number));
	} else if (find_event_end(start)) {
		place->kind = PLACE_EVENT;
		parser->at = find_event_end(start);
		place->function = arena_strndup(parser->arena, start, (size_t)(parser->at - start));
	} else {
		TRY(at_sdt(parser) ? parse_sdt(parser, place) : parse_source_place(parser, place));
	}
	if (!ends_word(parser->at))
		return unexpected_after_place(parser, place);
	place->span = scan_span(parser, start, parser->at);
	place->text = arena_strndup(parser->arena, start, place->span.length);
	return NULL;
}

struct error *parse_head(struct parser *parser, struct spec *spec)
{
	TRY(parse_event_name(parser, spec));
	return parse_place(parser, &spec->place);
}

bool spec_names_event(const char *text)
{
	const char *end = find_event_end(text);
	return end && !*end;
}

const struct spec *spec_as_lines(struct arena *arena, const struct spec *spec)
{
	if (spec->place.kind != PLACE_EVENT || !ends_with(spec->place.function, ":*"))
		return NULL;
	struct spec *lines = arena_copy(arena, spec, sizeof(*spec));
	lines->place.kind = PLACE_LINES;
	lines->place.function = arena_strndup(arena, spec->place.function, strcspn(spec->place.function, ":"));
	return lines;
}

struct error *parse_function_name(struct parser *parser, const char **function, const char **file)
{
	TRY(parse_needed_name(parser, "a function", function));
	return parse_file(parser, file);
}

static struct error *parse_lines(struct parser *parser, struct line_range *range)
{
	const char *start = parser->at;
	TRY(scan_unsigned(parser, 10, "a line number", &range->first));
	TRY(check_line(parser, start, range->function, range->first));
	if (take(parser, '+')) {
		uint64_t count;
		TRY(scan_unsigned(parser, 10, "a number of lines", &count));
		if (!count)
			return scan_error(parser, start, parser->at, "this range has no lines");
		range->last = range->first + MIN(count, INT32_MAX) - 1;
	} else if (take(parser, '-')) {
		TRY(scan_unsigned(parser, 10, "the last line", &range->last));
		if (range->last < range->first)
			return scan_error(parser, start, parser->at, "this range ends before it starts");
		range->last = MIN(range->last, INT32_MAX);
	}
	return NULL;
}

struct error *line_range_parse(struct arena *arena, const char *text, struct line_range *range)
{
	struct parser parser;
	TRY(scan_start(arena, text, &parser));
	*range = (struct line_range){ .last = UINT64_MAX };
	TRY(parse_needed_name(&parser, "a function or a source file", &range->function));
	TRY(parse_file(&parser, &range->file));
	if (!range->file && spec_names_file(range->function))
		*range = (struct line_range){ .file = range->function, .first = 1, .last = UINT64_MAX };
	if (take(&parser, ':'))
		TRY(parse_lines(&parser, range));
	const char *rest = skip_blanks(parser.at);
	if (*rest)
		return error_hint(scan_expected(&parser, rest, "the end of the range"),
		                  "a range is FUNC[@FILE] or FILE, perhaps with :FIRST, :FIRST-LAST or :FIRST+COUNT");
	return NULL;
}
