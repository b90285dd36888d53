#include "probe/spec/scan.h"

#include <ctype.h>

#include "base/text.h"

struct lookalike {
	uint32_t first, last;
	const char *name, *cure;
};

/* The first row that fits wins. */
static const struct lookalike lookalikes[] = {
	{ 0x2018, 0x201b, "a curly quote", "type ' in its place" },
	{ 0x201c, 0x201f, "a curly quote", "type \" in its place" },
	{ 0x2010, 0x2015, "a typographic dash", "type - in its place" },
	{ 0x2212, 0x2212, "a typographic minus", "type - in its place" },
	{ 0x2192, 0x2192, "an arrow sign", "it stands for -> only before a member's name" },
	{ 0x2260, 0x2260, "a not-equal sign", "type != in its place" },
	{ 0x2264, 0x2264, "a less-or-equal sign", "type <= in its place" },
	{ 0x2265, 0x2265, "a greater-or-equal sign", "type >= in its place" },
	{ 0x00ad, 0x00ad, "an invisible character", "delete it" },
	{ 0x200b, 0x200f, "an invisible character", "delete it" },
	{ 0x2060, 0x206f, "an invisible character", "delete it" },
	{ 0xfeff, 0xfeff, "an invisible character", "delete it" },
	{ 0xfffd, 0xfffd, "a damaged character", "type it again" },
	{ 0x00a0, 0x00b4, NULL, NULL },
	{ 0x00bb, 0x00bf, NULL, NULL },
	{ 0x00d7, 0x00d7, NULL, NULL },
	{ 0x00f7, 0x00f7, NULL, NULL },
	{ 0x02c6, 0x02dd, NULL, NULL },
	{ 0x2000, 0x2bff, NULL, NULL },
	{ 0x3000, 0x3003, NULL, NULL },
	{ 0xff01, 0xff5e, NULL, NULL },
};

/* A byte that is not UTF-8 counts as one damaged character. */
static size_t decode(const char *at, uint32_t *character)
{
	size_t length = utf8_decode(at, strnlen(at, 4), character);
	if (!length)
		*character = *at ? 0xfffd : 0;
	return length ? length : *at != '\0';
}

static const struct lookalike *find_lookalike(const char *at)
{
	uint32_t character;
	decode(at, &character);
	for (size_t i = 0; character >= 0x80 && i < COUNT_OF(lookalikes); i++)
		if (character >= lookalikes[i].first && character <= lookalikes[i].last)
			return &lookalikes[i];
	return NULL;
}

bool is_lookalike(const char *at)
{
	return (uint8_t)*at >= 0xc0 && find_lookalike(at);
}

bool is_curly_quote(const char *at)
{
	uint32_t character;
	decode(at, &character);
	return character >= 0x2018 && character <= 0x201f;
}

size_t blank_length(const char *at)
{
	if ((uint8_t)*at < 0x80)
		return *at == ' ' || *at == '\t';
	uint32_t character;
	size_t length = decode(at, &character);
	bool blank = character == 0xa0 || (character >= 0x2000 && character <= 0x200a) || character == 0x202f ||
	             character == 0x205f || character == 0x3000;
	return blank ? length : 0;
}

const char *skip_blanks(const char *at)
{
	for (size_t length; (length = blank_length(at));)
		at += length;
	return at;
}

bool ends_word(const char *at)
{
	return !*at || blank_length(at);
}

const char *skip_word(const char *at)
{
	while ((uint8_t)*at >= 0x80 ? !is_lookalike(at) : isalnum((uint8_t)*at) || *at == '_')
		at++;
	return at;
}

bool word_is(const char *at, const char *word)
{
	return starts_with(at, word) && skip_word(at) == at + strlen(word);
}

struct span scan_span(const struct parser *parser, const char *start, const char *end)
{
	return (struct span){ (size_t)(start - parser->text), (size_t)(end - start) };
}

struct error *scan_error(const struct parser *parser, const char *start, const char *end, const char *format, ...)
{
	AUTO_BUF struct buf message = { 0 };
	BUF_FORMAT_ARGUMENTS(&message, format);
	return error_at(error_usage("%s", buf_string(&message)), parser->text, scan_span(parser, start, end));
}

static struct error *name_lookalike(const struct parser *parser, const char *at, const struct lookalike *lookalike)
{
	uint32_t character;
	size_t length = decode(at, &character);
	struct error *error = scan_error(parser, at, at + length, "%s (U+%04" PRIX32 ") cannot stand here",
	                                 lookalike->name ? lookalike->name : "a sign from outside ASCII", character);
	return error_hint(error, "%s",
	                  lookalike->cure ? lookalike->cure : "type it in ASCII, or put the name in quotes");
}

struct error *scan_expected(const struct parser *parser, const char *at, const char *wanted)
{
	if (!*at)
		return scan_error(parser, at, at, "expected %s at the end", wanted);
	if (blank_length(at))
		return error_hint(scan_error(parser, at, skip_blanks(at), "expected %s, not a blank", wanted),
		                  "a blank ends the word, except inside brackets and quotes");
	const struct lookalike *lookalike = find_lookalike(at);
	if (lookalike)
		return name_lookalike(parser, at, lookalike);
	const char *end = MAX(skip_word(at), at + 1);
	return scan_error(parser, at, end, "expected %s, not '%.*s'", wanted, (int)(end - at), at);
}

struct error *scan_too_deep(const struct parser *parser, const char *start, const char *end)
{
	return error_hint(scan_error(parser, start, end, "nesting is deeper than the limit of %d", SPEC_MAX_NESTING),
	                  "each bracket counts, and each operator of a chain; parentheses can split a long chain");
}

struct error *scan_check_characters(const struct parser *parser)
{
	for (const char *at = parser->text; *at;) {
		uint32_t character;
		size_t length = decode(at, &character);
		if (character == 0xfffd && length == 1)
			return error_hint(scan_error(parser, at, at + 1, "the byte 0x%02x is not UTF-8", (uint8_t)*at),
			                  "inside quotes, write it as \\x%02x", (uint8_t)*at);
		if (character == '\n' || character == '\r' || character == 0x2028 || character == 0x2029)
			return error_hint(scan_error(parser, at, at + length, "a line break cannot stand here"),
			                  "give each probe its own option, or its own line of a config file");
		if ((character < ' ' && character != '\t') || (character >= 0x7f && character < 0xa0))
			return scan_error(parser, at, at + length,
			                  "a control character (U+%04" PRIX32 ") cannot stand here", character);
		at += length;
	}
	return NULL;
}

struct error *scan_start(struct arena *arena, const char *text, struct parser *parser)
{
	enum { SHOWN_PAST_LIMIT = 16 };
	*parser = (struct parser){ .arena = arena,
		                   .text = arena_strndup(arena, text, SPEC_MAX_LENGTH + SHOWN_PAST_LIMIT) };
	parser->at = skip_blanks(parser->text);
	size_t length = strlen(parser->text);
	if (length > SPEC_MAX_LENGTH)
		return scan_error(parser, parser->text + SPEC_MAX_LENGTH, parser->text + length,
		                  "the spec is longer than the limit of %d KiB", SPEC_MAX_LENGTH >> 10);
	return scan_check_characters(parser);
}

struct error *scan_check_identifier(const struct parser *parser, const char *start, const char *end)
{
	const char *at = start;
	while (at < end && (uint8_t)*at < 0x80 && (isalnum((uint8_t)*at) || *at == '_'))
		at++;
	if (start == end)
		return scan_expected(parser, start, "a name");
	if (at == end && !is_digit(*start))
		return NULL;
	return error_hint(scan_error(parser, start, end, "'%.*s' is not a C identifier", (int)(end - start), start),
	                  "a name before '=' has ASCII letters, digits and _, and does not start with a digit");
}

static struct error *scan_numeric_escape(struct parser *parser, struct buf *out)
{
	const char *start = parser->at - 1;
	bool hex = *parser->at == 'x';
	parser->at += hex;
	char digits[4] = "";
	size_t count = MIN(strspn(parser->at, hex ? "0123456789abcdefABCDEF" : "01234567"), hex ? 2U : 3U);
	memcpy(digits, parser->at, count);
	parser->at += count;
	unsigned long value = strtoul(digits, NULL, hex ? 16 : 8);
	if (!count || value > UINT8_MAX)
		return scan_error(parser, start, parser->at, "this escape is not a byte");
	buf_char(out, (char)value);
	return NULL;
}

/* A backslash before other punctuation stays, for a glob to read. */
static struct error *scan_escape(struct parser *parser, struct buf *out)
{
	static const char letters[] = "abefnrtv\\\"'", meanings[] = "\a\b\033\f\n\r\t\v\\\"'";
	const char *start = parser->at++;
	char letter = *parser->at;
	if (is_one_of(letter, "x01234567"))
		return scan_numeric_escape(parser, out);
	if (is_one_of(letter, letters)) {
		buf_char(out, meanings[strchr(letters, letter) - letters]);
		parser->at++;
	} else if (isalnum((uint8_t)letter)) {
		return error_hint(scan_error(parser, start, start + 2, "unknown escape '\\%c'", letter),
		                  "a backslash itself is written \\\\");
	} else {
		buf_char(out, '\\');
	}
	return NULL;
}

static struct error *unclosed_quote(const struct parser *parser, const char *start)
{
	for (const char *at = start; *at; at++)
		if (is_curly_quote(at))
			return name_lookalike(parser, at, find_lookalike(at));
	return scan_error(parser, start, parser->at, "this quote is never closed");
}

struct error *scan_quoted(struct parser *parser, struct buf *out)
{
	const char *start = parser->at++;
	while (*parser->at != *start) {
		if (!*parser->at)
			return unclosed_quote(parser, start);
		if (*parser->at == '\\')
			TRY(scan_escape(parser, out));
		else
			buf_char(out, *parser->at++);
	}
	parser->at++;
	return NULL;
}

struct error *scan_quoted_name(struct parser *parser, struct buf *out)
{
	const char *start = parser->at;
	size_t before = out->length;
	TRY(scan_quoted(parser, out));
	if (out->length == before)
		return scan_error(parser, start, parser->at, "there is nothing between these quotes");
	if (memchr(out->data + before, '\0', out->length - before))
		return scan_error(parser, start, parser->at, "a name cannot hold a NUL");
	return NULL;
}
