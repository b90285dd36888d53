/* SDT notes give each argument as an assembler operand: 5, x0, [sp, 8], [x0, w1, sxtw 2], [x1, #:lo12:table+8]. */
#include "arch/aarch64/sdt_operand.h"

#include "base/text.h"

struct operand_reader {
	struct arena *arena;
	const struct expr *(*find_symbol)(void *context, const char *name);
	void *context;
};

static const struct expr *unreadable(struct arena *arena)
{
	return expr_missing(arena, UNREACHABLE("its SDT operand is of an unknown form"));
}

static const struct expr *number_of(struct arena *arena, const char *word)
{
	char *end;
	uint64_t number = strtoull(word, &end, 0);
	return *word && !*end ? expr_constant(arena, number) : unreadable(arena);
}

static const struct expr *register_or_number(struct arena *arena, const char *word)
{
	unsigned number, size;
	if (same_text(word, "xzr") || same_text(word, "wzr"))
		return expr_constant(arena, 0);
	if (!arch_find_register(&arch_aarch64, word, &number, &size))
		return number_of(arena, word);
	return expr_extend(arena, expr_register(arena, number), size * 8, false);
}

/* The base has the symbol's page, so the symbol is the whole address. A section's anchor has no symbol left. */
static const struct expr *symbol_address(const struct operand_reader *reader, const char *text)
{
	struct arena *arena = reader->arena;
	size_t length = strcspn(text, "+-");
	const struct expr *symbol = reader->find_symbol(reader->context, arena_strndup(arena, text, length));
	if (!symbol)
		return expr_missing(arena, UNREACHABLE("its SDT operand names a label that the file no longer has"));
	return text[length] ? expr_binary(arena, OP_ADD, symbol, number_of(arena, text + length)) : symbol;
}

/* The words are the base, and perhaps an offset, how that is extended, and its shift. */
static const struct expr *address_of(const struct operand_reader *reader, const string_list *words)
{
	static const char low_part[] = ":lo12:";
	struct arena *arena = reader->arena;
	if (words->count == 0 || words->count > 4)
		return unreadable(arena);
	if (words->count == 2 && starts_with(words->items[1], low_part))
		return symbol_address(reader, words->items[1] + strlen(low_part));
	const struct expr *offset = register_or_number(arena, words->count > 1 ? words->items[1] : "0");
	const char *extension = words->count > 2 ? words->items[2] : "lsl";
	if (same_text(extension, "sxtw"))
		offset = expr_extend(arena, offset, 32, true);
	else if (!same_text(extension, "uxtw") && !same_text(extension, "lsl"))
		return unreadable(arena);
	if (words->count > 3)
		offset = expr_binary(arena, OP_SHIFT_LEFT, offset, number_of(arena, words->items[3]));
	return expr_binary(arena, OP_ADD, register_or_number(arena, words->items[0]), offset);
}

const struct location *aarch64_sdt_operand(struct arena *arena, const char *text,
                                           const struct expr *(*find_symbol)(void *context, const char *name),
                                           void *context)
{
	struct operand_reader reader = { arena, find_symbol, context };
	string_list words = text_split(arena, text, "[], #");
	KEEP_IF(word, &words, **word);
	if (*text == '[')
		return location_memory(arena, ends_with(text, "]") ? address_of(&reader, &words) : unreadable(arena),
		                       SPACE_OWN);
	unsigned number, size;
	if (words.count == 1 && arch_find_register(&arch_aarch64, words.items[0], &number, &size))
		return location_register(arena, number);
	return location_value(arena, words.count == 1 ? register_or_number(arena, words.items[0]) : unreadable(arena));
}
