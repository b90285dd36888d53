#include "probe/values/return_statements.h"

#include <ctype.h>

#include "dwarf/source_text.h"

struct reader {
	struct arena *arena;
	struct function_returns *returns;
	struct return_statement open; /* its line is 0 between statements */
	int braces;                   /* inside it, as of a lambda */
};

/* A word, or else one character. */
static size_t token_length(const char *at)
{
	size_t length = *at == '-' && isdigit((uint8_t)at[1]);
	while (isalnum((uint8_t)at[length]) || at[length] == '_')
		length++;
	return MAX(length, 1);
}

static bool token_is(const char *token, size_t length, const char *word)
{
	return length == strlen(word) && starts_with(token, word);
}

static void take_token(struct reader *reader, const char *token, size_t length, struct source_position position)
{
	reader->returns->has_handler |= token_is(token, length, "try");
	if (!reader->open.start.line) {
		if (token_is(token, length, "return"))
			reader->open.start = position;
	} else if (*token == ';' && reader->braces <= 0) {
		reader->open.end = position;
		PUSH(reader->arena, &reader->returns->statements, reader->open);
		reader->open = (struct return_statement){ 0 };
		reader->braces = 0;
	} else if (length > 1 || isalnum((uint8_t)*token)) {
		PUSH(reader->arena, &reader->open.words, arena_strndup(reader->arena, token, length));
	} else {
		reader->braces += (*token == '{') - (*token == '}');
	}
}

bool function_returns_read(struct arena *arena, struct image *image, struct source_position declared,
                           struct function_returns *returns)
{
	if (!declared.file || !source_line(image, declared.file, declared.line))
		return false;
	*returns = (struct function_returns){ .last_line = source_body_end(image, declared) };
	struct reader reader = { .arena = arena, .returns = returns };
	for (unsigned line = declared.line; line <= returns->last_line; line++) {
		const char *text = source_line(image, declared.file, line);
		if (!text)
			return false;
		returns->has_handler |= strcasestr(text, "setjmp") != NULL;
		returns->has_macro |= source_has_macro_call(text);
		for (const char *at = text; *at; at += token_length(at))
			take_token(&reader, at, token_length(at),
			           (struct source_position){ declared.file, line, (unsigned)(at - text) + 1 });
	}
	return returns->last_line >= declared.line;
}

static bool is_before(struct source_position left, struct source_position right)
{
	return left.line != right.line ? left.line < right.line : left.column < right.column;
}

bool return_statement_has(const struct return_statement *statement, struct source_position position)
{
	return position.file == statement->start.file && position.column && !is_before(position, statement->start) &&
	       !is_before(statement->end, position);
}

static size_t words_in(const string_list *words, const string_list *others)
{
	size_t count = 0;
	FOR_EACH(word, words)
		count += string_list_has(others, *word);
	return count;
}

enum likeness returns_likeness(const struct return_statement *left, const struct return_statement *right)
{
	size_t shared = words_in(&left->words, &right->words);
	if (shared == left->words.count || words_in(&right->words, &left->words) == right->words.count)
		return RETURNS_SAME;
	return shared ? RETURNS_SIMILAR : RETURNS_DIFFERENT;
}
