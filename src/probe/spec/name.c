#include "probe/spec/name.h"

static const char *const source_suffixes[] = {
	".c",   ".h",   ".cc", ".cpp", ".cxx", ".c++", ".C",   ".hh",  ".hpp", ".hxx", ".tcc", ".inc",
	".inl", ".ipp", ".rs", ".go",  ".S",   ".s",   ".asm", ".zig", ".cu",  ".f90", ".y",   ".l",
};

/* Longest first. */
static const char *const overloadable_signs[] = {
	"<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "&&",
	"||",  "++",  "--",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "->", "<",
	">",   "=",   "+",   "-",   "*",  "/",  "%",  "&",  "|",  "^",  "~",  "!",  ",",
};

static const char openers[] = "([<{", closers[] = ")]>}";

bool has_source_suffix(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(source_suffixes); i++) {
		size_t size = strlen(source_suffixes[i]);
		if (length > size && memcmp(name + length - size, source_suffixes[i], size) == 0)
			return true;
	}
	return false;
}

bool spec_names_file(const char *name)
{
	const char *slash = name + strcspn(name, "/([<"), *division = strstr(name, "operator/");
	bool divides = division && (!slash[0] || !slash[1] || is_one_of(slash[1], "=(<"));
	return has_source_suffix(name, strlen(name)) || (*slash == '/' && !divides);
}

static void copy_until(struct parser *parser, const char *end, struct buf *name)
{
	buf_add(name, parser->at, (size_t)(end - parser->at));
	parser->at = end;
}

/* The rest of a type such as `unsigned long`. No ARG can be one of these words. */
static void take_type_keywords(struct parser *parser, struct buf *name)
{
	static const char *const keywords[] = {
		"long", "short", "int", "char", "double", "unsigned", "signed", "const"
	};
	for (size_t i = 0; i < COUNT_OF(keywords);) {
		const char *word = skip_blanks(parser->at);
		if (word == parser->at || !word_is(word, keywords[i])) {
			i++;
			continue;
		}
		buf_char(name, ' ');
		parser->at = word;
		copy_until(parser, skip_word(word), name);
		i = 0;
	}
}

/* What follows the word `operator`. Unqualified, it may be a C function with an ARG or %return after it. */
static void take_operator(struct parser *parser, bool qualified, struct buf *name)
{
	const char *word = skip_blanks(parser->at);
	if (word != parser->at) {
		bool converts = qualified && skip_word(word) != word;
		if (converts || word_is(word, "new") || word_is(word, "delete")) {
			buf_char(name, ' ');
			parser->at = word;
			copy_until(parser, skip_word(word), name);
			take_type_keywords(parser, name);
		}
		return;
	}
	if (*word == '%' && word_is(word + 1, "return"))
		return;
	for (size_t i = 0; i < COUNT_OF(overloadable_signs); i++) {
		if (starts_with(word, overloadable_signs[i])) {
			copy_until(parser, word + strlen(overloadable_signs[i]), name);
			return;
		}
	}
}

static void take_word(struct parser *parser, struct buf *name)
{
	bool is_operator = word_is(parser->at, "operator");
	bool qualified = name->length && name->data[name->length - 1] == ':';
	copy_until(parser, skip_word(parser->at), name);
	if (is_operator)
		take_operator(parser, qualified, name);
}

static struct error *take_character(struct parser *parser, struct buf *name)
{
	size_t blank = blank_length(parser->at);
	if (blank) {
		buf_char(name, ' ');
		parser->at += blank;
		return NULL;
	}
	if (is_lookalike(parser->at))
		return scan_expected(parser, parser->at, "a name");
	if (*parser->at == '\\' && !*++parser->at)
		return scan_expected(parser, parser->at, "a character after the backslash");
	buf_char(name, *parser->at++);
	return NULL;
}

/* The ` const` that picks one of two overloads. */
static const char *find_const(const char *at)
{
	const char *word = skip_blanks(at);
	return word != at && word_is(word, "const") ? word : NULL;
}

/* Only brackets of the outermost kind count, so a glob's [<] and a template's (1 < 2) need no care. */
static struct error *take_brackets(struct parser *parser, struct buf *name)
{
	const char *start = parser->at;
	char closer = closers[strchr(openers, *start) - openers];
	unsigned depth = 0;
	do {
		const char *at = parser->at;
		if (!*at)
			return error_hint(scan_error(parser, start, start + 1, "this '%c' is never closed", *start),
			                  "if it is part of the name, put the name in quotes");
		if (*at == *start && ++depth > SPEC_MAX_NESTING)
			return scan_too_deep(parser, at, at + 1);
		if (*at == closer && !(closer == '>' && at[-1] == '-'))
			depth--;
		TRY(take_character(parser, name));
	} while (depth);
	const char *qualifier = closer == ')' ? find_const(parser->at) : NULL;
	if (qualifier) {
		buf_text(name, " const");
		parser->at = skip_word(qualifier);
	}
	return NULL;
}

static bool at_separator(const char *at)
{
	return ends_word(at) || is_one_of(*at, "=@+%;,)]>}") || (at[0] == ':' && at[1] != ':');
}

static bool at_call_mark(const char *at)
{
	return starts_with(at, "()") && at_separator(at + 2) && !find_const(at + 2);
}

struct error *parse_name(struct parser *parser, const char **name)
{
	AUTO_BUF struct buf text = { 0 };
	while (!at_separator(parser->at) && !at_call_mark(parser->at)) {
		const char *at = parser->at;
		if (*at == ':')
			copy_until(parser, at + 2, &text);
		else if (is_quote(*at))
			TRY(scan_quoted_name(parser, &text));
		else if (is_one_of(*at, openers))
			TRY(take_brackets(parser, &text));
		else if (skip_word(at) != at)
			take_word(parser, &text);
		else
			TRY(take_character(parser, &text));
	}
	*name = arena_strdup(parser->arena, buf_string(&text));
	return NULL;
}
