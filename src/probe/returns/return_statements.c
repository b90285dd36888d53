#include "probe/returns/return_statements.h"

#include <ctype.h>

#include "dwarf/source_text.h"
#include "dwarf/word_index.h"

struct open_statement {
	struct return_statement statement;
	int braces;            /* inside it, as of a lambda */
	int expression_braces; /* how many of them are open up to its first open ({, or 0 */
};

struct reader {
	struct arena *arena;
	struct function_returns *returns;
	VEC(struct open_statement) open; /* the innermost is last */
	char previous;                   /* the start of the last token, blanks aside */
};

size_t source_token_length(const char *at)
{
	if (starts_with(at, "->") || starts_with(at, "::"))
		return 2;
	size_t length = *at == '-' && isdigit((uint8_t)at[1]);
	while (isalnum((uint8_t)at[length]) || at[length] == '_')
		length++;
	return MAX(length, 1);
}

bool token_is(struct source_token token, const char *word)
{
	return token.length == strlen(word) && starts_with(token.text, word);
}

static void take_token_of_result(struct reader *reader, struct open_statement *open, struct source_token token)
{
	if (token_is(token, ";") && open->braces <= 0) {
		open->statement.end = token.position;
		PUSH(reader->arena, &reader->returns->statements, open->statement);
		reader->open.count--;
	} else if (token_is(token, "{")) {
		open->braces++;
		if (reader->previous == '(' && !open->expression_braces)
			open->expression_braces = open->braces;
	} else if (token_is(token, "}")) {
		if (open->braces-- == open->expression_braces)
			open->expression_braces = 0;
	} else if (is_word_character(token.text[token.length - 1])) {
		PUSH(reader->arena, &open->statement.words, arena_strndup(reader->arena, token.text, token.length));
	}
}

/* Within a statement, a `return` is this function's in a statement expression, and else a lambda's. */
static void take_token(struct reader *reader, struct source_token token)
{
	struct open_statement *open = reader->open.count ? &reader->open.items[reader->open.count - 1] : NULL;
	reader->returns->has_handler |= token_is(token, "try");
	if (token_is(token, "return") && (!open || open->expression_braces)) {
		if (open)
			open->statement.has_inner = true;
		PUSH(reader->arena, &reader->open, { .statement.start = token.position });
	} else if (open) {
		take_token_of_result(reader, open, token);
	}
	if (!isspace((uint8_t)*token.text))
		reader->previous = *token.text;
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
		for (const char *at = text; *at; at += source_token_length(at)) {
			struct source_position position = { declared.file, line, (unsigned)(at - text) + 1 };
			take_token(&reader, (struct source_token){ at, source_token_length(at), position });
		}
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
