/*
 * jsmn finds the tokens of a text: a flat list of spans, each with its number of children. It allocates and converts
 * nothing, which is why a recording of a million lines is read quickly.
 *
 *	{"a":[1,"x\n"]}		object of 1, string a, array of 2, primitive 1, string x\n
 *
 * It also takes much that is not JSON, such as [1 2], {"a"} and 0x1f, and a damaged line must not pass for a hit. So
 * the walk that makes the tree follows the text too. Each token must start where the walk has come to, with the right
 * punctuation before it, and each primitive must be a number or a literal. Escapes are undone in place, since no
 * character is longer than its escape.
 */
#include "base/json_reader.h"

#include <limits.h>

#include "base/map.h"
#include "base/text.h"

#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

enum {
	DEEPEST = 640, /* two levels for each of the 32 that a value may have, in each of 9 nested containers */
	TOKENS_AT_A_TIME = 256,
	FEW_MEMBERS = 32,
	SLOTS = 32,
};

#define UNEXPECTED_CHARACTER "unexpected character"
#define UNEXPECTED_END "unexpected end"
#define TOO_DEEP "nested too deeply"

/*
 * Finds an object's members. A few are chained by the first two bytes of their keys, which is quicker than a hash;
 * more are in a map. A link is 1 + the place of a member, or 0 for none.
 */
struct json_index {
	uint8_t last_in_slot[SLOTS];
	uint8_t earlier_in_slot[FEW_MEMBERS];
	struct map many;
};

struct walk {
	struct json_reader *reader;
	struct arena *arena;
	char *text;
	size_t at, length;
	const jsmntok_t *token, *tokens_end;
	bool is_plain; /* the text has no backslash and no control character, so no string needs a look */
};

static bool refuse(struct walk *walk, const char *problem)
{
	walk->reader->problem = problem;
	walk->reader->column = walk->at + 1;
	return false;
}

static bool is_too_deep(const jsmntok_t *tokens, int index)
{
	/* A key is the parent of its value, so an object takes two steps. */
	for (int steps = 0; steps <= 2 * DEEPEST && index >= 0; steps++)
		index = tokens[index].parent;
	return index >= 0;
}

/* jsmn takes quadratic time to close deep brackets, so it gets room for a few tokens at a time, and is watched. */
static bool find_tokens(struct walk *walk)
{
	jsmn_parser parser;
	jsmn_init(&parser);
	for (;;) {
		unsigned room = parser.toknext + TOKENS_AT_A_TIME;
		jsmntok_t *tokens = (void *)buf_reserve(&walk->reader->tokens, room * sizeof(*tokens));
		/* It stops at a NUL. Without a length to compare as well, its loops are shorter. */
		int result = jsmn_parse(&parser, walk->text, SIZE_MAX, tokens, room);
		if (result >= 0) {
			walk->token = tokens;
			walk->tokens_end = tokens + parser.toknext;
			return true;
		}
		if (result == JSMN_ERROR_NOMEM && !is_too_deep(tokens, (int)parser.toknext - 1))
			continue;
		walk->at = parser.pos;
		if (result == JSMN_ERROR_NOMEM)
			return refuse(walk, TOO_DEEP);
		if (result == JSMN_ERROR_INVAL)
			return refuse(walk, UNEXPECTED_CHARACTER);
		walk->at = strlen(walk->text);
		return refuse(walk, walk->at < walk->length ? UNEXPECTED_CHARACTER : UNEXPECTED_END);
	}
}

static bool is_blank(char character)
{
	return character <= ' ' && (character == ' ' || character == '\n' || character == '\t' || character == '\r');
}

static inline void skip_blanks(struct walk *walk)
{
	while (is_blank(walk->text[walk->at]))
		walk->at++;
}

static bool refuse_what_is_next(struct walk *walk)
{
	return refuse(walk, walk->at < walk->length ? UNEXPECTED_CHARACTER : UNEXPECTED_END);
}

static inline bool take_character(struct walk *walk, char wanted)
{
	if (walk->text[walk->at] != wanted)
		return false;
	walk->at++;
	return true;
}

static inline bool take_punctuation(struct walk *walk, char wanted)
{
	if (take_character(walk, wanted))
		return true;
	skip_blanks(walk);
	return take_character(walk, wanted) || refuse_what_is_next(walk);
}

/* NULL unless a token comes next. */
static inline const jsmntok_t *take_token(struct walk *walk)
{
	const jsmntok_t *token = walk->token;
	if (token == walk->tokens_end)
		return NULL;
	size_t start = (size_t)token->start - (token->type == JSMN_STRING); /* its span leaves out the quotes */
	if (walk->at != start)
		skip_blanks(walk);
	return walk->at == start ? walk->token++ : NULL;
}

static uint32_t four_hex_digits(const char *digits)
{
	uint32_t value = 0;
	for (int i = 0; i < 4; i++)
		value = value << 4 | hex_digit_value(digits[i]);
	return value;
}

/* `at` is at \uXXXX. Returns what follows it, or the pair of surrogates that it begins. */
static const char *unescape_unicode(struct buf *out, const char *at)
{
	enum { SIZE = sizeof("\\uXXXX") - 1, HIGH = 0xd800, LOW = 0xdc00, PAYLOAD = 0x3ff };
	uint32_t character = four_hex_digits(at + 2);
	at += SIZE;
	uint32_t next = at[0] == '\\' && at[1] == 'u' ? four_hex_digits(at + 2) : 0;
	bool is_high = (character & ~PAYLOAD) == HIGH, is_low = (character & ~PAYLOAD) == LOW;
	if (is_high && (next & ~PAYLOAD) == LOW) {
		utf8_encode(out, 0x10000 + ((character & PAYLOAD) << 10 | (next & PAYLOAD)));
		return at + SIZE;
	}
	utf8_encode(out, is_high || is_low ? UTF8_REPLACEMENT : character);
	return at;
}

/* jsmn has checked the form of each escape. Returns the new length. */
static size_t unescape(struct buf *scratch, char *text, size_t length)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	scratch->length = 0;
	for (const char *at = text; at < text + length;) {
		if (at[0] != '\\') {
			buf_char(scratch, *at++);
		} else if (at[1] == 'u') {
			at = unescape_unicode(scratch, at);
		} else {
			buf_char(scratch, meanings[strchr(letters, at[1]) - letters]);
			at += 2;
		}
	}
	memcpy(text, buf_string(scratch), scratch->length);
	return scratch->length;
}

static bool is_plain(const char *text, size_t length)
{
	enum { BLOCK = 16 }; /* a loop of fixed length becomes a few vector instructions */
	uint8_t found[BLOCK] = { 0 }, any = 0;
	size_t at = 0;
	for (; at + BLOCK <= length; at += BLOCK)
		for (size_t i = 0; i < BLOCK; i++)
			found[i] |= ((uint8_t)text[at + i] < ' ') | (text[at + i] == '\\');
	for (size_t i = 0; i < BLOCK; i++)
		any |= found[i];
	for (; at < length; at++)
		any |= ((uint8_t)text[at] < ' ') | (text[at] == '\\');
	return !any;
}

static bool check_and_unescape(struct walk *walk, char *text, size_t *length)
{
	if (is_plain(text, *length))
		return true;
	for (size_t i = 0; i < *length; i++) {
		if ((uint8_t)text[i] < ' ') {
			walk->at = (size_t)(text + i - walk->text);
			return refuse(walk, "control character in a string");
		}
	}
	*length = unescape(&walk->reader->scratch, text, *length);
	return true;
}

static inline bool read_string(struct walk *walk, const jsmntok_t *token, const char **string, size_t *length)
{
	char *text = walk->text + token->start;
	*string = text;
	*length = (size_t)(token->end - token->start);
	if (!walk->is_plain && !check_and_unescape(walk, text, length))
		return false;
	walk->at = (size_t)token->end + strlen("\"");
	text[*length] = '\0';
	return true;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool skip_digits(const char **at, const char *end)
{
	const char *first = *at;
	while (*at < end && is_digit(**at))
		++*at;
	return *at > first;
}

static bool skip_either(const char **at, const char *end, char one, char other)
{
	if (*at == end || (**at != one && **at != other))
		return false;
	++*at;
	return true;
}

static bool is_number(const char *at, const char *end)
{
	skip_either(&at, end, '-', '-');
	if (!skip_either(&at, end, '0', '0') && !skip_digits(&at, end))
		return false;
	if (skip_either(&at, end, '.', '.') && !skip_digits(&at, end))
		return false;
	if (skip_either(&at, end, 'e', 'E')) {
		skip_either(&at, end, '+', '-');
		if (!skip_digits(&at, end))
			return false;
	}
	return at == end;
}

/* Most numbers are such, and are checked and converted in one pass. */
static bool read_small_integer(const char *text, size_t length, int64_t *integer)
{
	enum { MOST_DIGITS = 18 };
	bool is_negative = text[0] == '-';
	const char *digits = text + is_negative;
	size_t count = length - is_negative;
	if (count == 0 || count > MOST_DIGITS || (count > 1 && digits[0] == '0'))
		return false;
	int64_t magnitude = 0;
	for (size_t i = 0; i < count; i++) {
		if (!is_digit(digits[i]))
			return false;
		magnitude = magnitude * 10 + (digits[i] - '0');
	}
	*integer = is_negative ? -magnitude : magnitude;
	return true;
}

static bool is_word(const struct json *json, const char *word)
{
	return json->length == strlen(word) && memcmp(json->text, word, json->length) == 0;
}

static inline bool read_primitive(struct walk *walk, const jsmntok_t *token, struct json *json)
{
	json->text = walk->text + token->start;
	json->length = (size_t)(token->end - token->start);
	json->is_small_integer = read_small_integer(json->text, json->length, &json->small_integer);
	if (json->is_small_integer || is_number(json->text, json->text + json->length))
		json->type = JSON_NUMBER;
	else if (is_word(json, "null"))
		json->type = JSON_NULL;
	else if (is_word(json, "true") || is_word(json, "false"))
		json->type = JSON_BOOLEAN;
	else
		return refuse(walk, "neither a number nor true, false or null");
	walk->at = (size_t)token->end;
	return true;
}

static inline bool read_key(struct walk *walk, struct json *member)
{
	const jsmntok_t *token = take_token(walk);
	if (!token || token->type != JSMN_STRING)
		return refuse_what_is_next(walk);
	if (!read_string(walk, token, &member->key, &member->key_length))
		return false;
	return take_punctuation(walk, ':');
}

static unsigned slot_of(const char *key)
{
	return key[0] ? ((uint8_t)key[0] * 5U + (uint8_t)key[1]) % SLOTS : 0;
}

static void index_members(struct arena *arena, struct json *object)
{
	struct json_index *index = ARENA_NEW(arena, struct json_index);
	const struct json *members = object->children;
	size_t count = object->count;
	object->index = index;
	if (count > FEW_MEMBERS) {
		for (size_t i = 0; i < count; i++) {
			const struct json **entry = map_enter(arena, &index->many, members[i].key,
			                                      members[i].key_length, sizeof(*entry), NULL);
			*entry = &members[i];
		}
		return;
	}
	for (size_t i = 0; i < count; i++) {
		unsigned slot = slot_of(members[i].key);
		index->earlier_in_slot[i] = index->last_in_slot[slot];
		index->last_in_slot[slot] = (uint8_t)(i + 1);
	}
}

static bool read_children(struct walk *walk, const jsmntok_t *token, unsigned depth, struct json *json);

__attribute__((always_inline)) static inline bool read_value(struct walk *walk, unsigned depth, struct json *json)
{
	const jsmntok_t *token = take_token(walk);
	if (!token)
		return refuse_what_is_next(walk);
	if (token->type == JSMN_PRIMITIVE)
		return read_primitive(walk, token, json);
	if (token->type != JSMN_STRING)
		return read_children(walk, token, depth, json);
	json->type = JSON_STRING;
	return read_string(walk, token, &json->text, &json->length);
}

static bool read_children(struct walk *walk, const jsmntok_t *token, unsigned depth, struct json *json)
{
	if (depth == DEEPEST)
		return refuse(walk, TOO_DEEP);
	bool is_object = token->type == JSMN_OBJECT;
	json->type = is_object ? JSON_OBJECT : JSON_ARRAY;
	json->count = (size_t)token->size;
	struct json *children = ARENA_ARRAY(walk->arena, struct json, json->count);
	json->children = children;
	walk->at++;
	for (size_t i = 0; i < json->count; i++) {
		if (i && !take_punctuation(walk, ','))
			return false;
		if (is_object && !read_key(walk, &children[i]))
			return false;
		if (!read_value(walk, depth + 1, &children[i]))
			return false;
	}
	if (is_object)
		index_members(walk->arena, json);
	return take_punctuation(walk, is_object ? '}' : ']');
}

static bool read_whole(struct walk *walk, struct json *root)
{
	if (walk->length > INT_MAX)
		return refuse(walk, "too long");
	if (!find_tokens(walk) || !read_value(walk, 0, root))
		return false;
	skip_blanks(walk);
	return walk->at == walk->length || refuse(walk, "something follows the value");
}

const struct json *json_parse(struct json_reader *reader, struct arena *arena, char *text, size_t length)
{
	struct walk walk = { .reader = reader, .arena = arena, .length = length };
	walk.text = text;
	text[length] = '\0';
	walk.is_plain = is_plain(text, length);
	struct json *root = ARENA_NEW(arena, struct json);
	return read_whole(&walk, root) ? root : NULL;
}

void json_reader_free(struct json_reader *reader)
{
	buf_free(&reader->tokens);
	buf_free(&reader->scratch);
}

/* Keys are short, and a call of strcmp costs more than this loop. */
static bool has_key(const struct json *member, const char *key)
{
	size_t same = 0;
	while (key[same] && key[same] == member->key[same])
		same++;
	return !key[same] && same == member->key_length;
}

static const struct json *last_member(const struct json *object, const char *key)
{
	const struct json_index *index = object->index;
	if (object->count > FEW_MEMBERS) {
		const struct json *const *entry = map_find(&index->many, TEXT_KEY(key));
		return entry ? *entry : NULL;
	}
	for (size_t link = index->last_in_slot[slot_of(key)]; link; link = index->earlier_in_slot[link - 1])
		if (has_key(&object->children[link - 1], key))
			return &object->children[link - 1];
	return NULL;
}

const struct json *json_member(const struct json *object, const char *key)
{
	const struct json *member = json_is(object, JSON_OBJECT) ? last_member(object, key) : NULL;
	return json_is(member, JSON_NULL) ? NULL : member;
}

static bool digits_to_magnitude(const char *digits, size_t count, unsigned __int128 *magnitude)
{
	*magnitude = 0;
	for (size_t i = 0; i < count; i++)
		if (!is_digit(digits[i]) || __builtin_mul_overflow(*magnitude, 10, magnitude) ||
		    __builtin_add_overflow(*magnitude, (unsigned)(digits[i] - '0'), magnitude))
			return false;
	return true;
}

bool json_to_integer(const struct json *json, bool is_signed, unsigned __int128 *bits)
{
	if (!json_is(json, JSON_NUMBER))
		return false;
	if (json->is_small_integer) {
		*bits = (unsigned __int128)json->small_integer;
		return is_signed || json->small_integer >= 0;
	}
	bool is_negative = json->text[0] == '-';
	unsigned __int128 magnitude;
	if (!digits_to_magnitude(json->text + is_negative, json->length - is_negative, &magnitude))
		return false;
	*bits = is_negative ? -magnitude : magnitude;
	const unsigned __int128 sign_bit = (unsigned __int128)1 << 127;
	if (is_negative)
		return magnitude <= (is_signed ? sign_bit : 0);
	return !is_signed || magnitude < sign_bit;
}

bool json_to_address(const struct json *json, uint64_t *address)
{
	enum { PREFIX = sizeof("0x") - 1, MOST_DIGITS = 16 };
	if (!json_is(json, JSON_STRING) || !starts_with(json->text, "0x"))
		return false;
	*address = 0;
	for (size_t i = PREFIX; i < json->length; i++) {
		unsigned digit = hex_digit_value(json->text[i]);
		if (digit == NOT_A_DIGIT)
			return false;
		*address = *address << 4 | digit;
	}
	return json->length > PREFIX && json->length <= PREFIX + MOST_DIGITS;
}

const char *json_to_bytes(struct arena *arena, const struct json *json, size_t *size)
{
	if (!json_is(json, JSON_STRING) || !json->length || json->length % 2)
		return NULL;
	*size = json->length / 2;
	char *bytes = arena_alloc(arena, *size + 1);
	for (size_t i = 0; i < *size; i++) {
		unsigned high = hex_digit_value(json->text[2 * i]), low = hex_digit_value(json->text[2 * i + 1]);
		if (high == NOT_A_DIGIT || low == NOT_A_DIGIT)
			return NULL;
		bytes[i] = (char)(high << 4 | low);
	}
	return bytes;
}
