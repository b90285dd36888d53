#include "base/json_reader.h"

#include "unit.h"

struct parsed {
	struct json_reader reader;
	struct arena arena;
};

static void parsed_free(struct parsed *parsed)
{
	json_reader_free(&parsed->reader);
	arena_free(&parsed->arena);
}

#define AUTO_PARSED CLEANUP(parsed_free) struct parsed

static const struct json *parse_bytes(struct parsed *parsed, const char *text, size_t length)
{
	char *copy = arena_copy(&parsed->arena, text, length + 1);
	copy[length] = '7'; /* which is not part of it */
	return json_parse(&parsed->reader, &parsed->arena, copy, length);
}

static const struct json *parse(struct parsed *parsed, const char *text)
{
	return parse_bytes(parsed, text, strlen(text));
}

UNIT_TEST(every_form_of_json_is_read)
{
	static const char *const texts[] = {
		"0",    "-0",   "-1.50e+3", "1E9", "true",    "false",
		"null", "\"\"", "[]",       "{}",  "[[],{}]", " {\t\"a\" :\r\n[ 1 , null ] , \"\" : { } } \n",
	};
	AUTO_PARSED parsed = { 0 };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		ck_assert_msg(parse(&parsed, texts[i]), "refused: %s", texts[i]);
}

UNIT_TEST(what_is_not_json_is_refused_at_the_byte_that_shows_it)
{
	static const struct {
		const char *text;
		size_t column;
	} cases[] = {
		{ "", 1 },
		{ "[1 2]", 4 },
		{ "[1,]", 3 },
		{ "[,1]", 2 },
		{ "[1,,2]", 4 },
		{ "[1:2]", 3 },
		{ "{\"a\"}", 5 },
		{ "{\"a\":}", 6 },
		{ "{\"a\",1}", 5 },
		{ "{\"a\"::1}", 6 },
		{ "{1:2}", 2 },
		{ "{\"a\":1,}", 7 },
		{ "{\"a\":1 \"b\":2}", 8 },
		{ "[1}", 3 },
		{ "[1", 3 },
		{ "[\"a", 4 },
		{ "{} {}", 4 },
		{ "01", 1 },
		{ "1.", 1 },
		{ ".5", 1 },
		{ "+1", 1 },
		{ "-", 1 },
		{ "1e", 1 },
		{ "0x1f", 1 },
		{ "nul", 1 },
		{ "truer", 1 },
		{ "NaN", 1 },
		{ "'a'", 1 },
		{ "\"a\tb\"", 3 },
		{ "\"\\x\"", 1 },
		{ "\"\\u12\"", 1 },
	};
	AUTO_PARSED parsed = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		ck_assert_msg(!parse(&parsed, cases[i].text), "accepted: %s", cases[i].text);
		ck_assert_msg(parsed.reader.column == cases[i].column, "%s: %s at %zu", cases[i].text,
		              parsed.reader.problem, parsed.reader.column);
	}
	ck_assert(!parse_bytes(&parsed, "[1]\0", 4));
	ck_assert(!parse_bytes(&parsed, "[\"\0\"]", 5));
}

UNIT_TEST(a_json_string_keeps_nuls_and_bytes_that_are_not_utf8)
{
	static const char expected[] = "a\0\"\\/\b\f\n\r\t\xff\xc3\xa9\xf0\x9f\x98\x80\xef\xbf\xbd\n\xef\xbf\xbd";
	AUTO_PARSED parsed = { 0 };
	const struct json *json =
		parse(&parsed, "\"a\\u0000\\\"\\\\\\/\\b\\f\\n\\r\\t\xff\\u00E9\\ud83d\\ude00\\ud83d\\u000a\\ude00\"");
	ck_assert_uint_eq(json->length, sizeof(expected) - 1);
	ck_assert_mem_eq(json->text, expected, sizeof(expected));
}

UNIT_TEST(a_json_integer_is_exact_or_refused)
{
	static const struct {
		const char *text;
		bool fits_signed, fits_unsigned;
	} cases[] = {
		{ "-0", true, true },
		{ "-1", true, false },
		{ "170141183460469231731687303715884105727", true, true },
		{ "170141183460469231731687303715884105728", false, true },
		{ "-170141183460469231731687303715884105728", true, false },
		{ "-170141183460469231731687303715884105729", false, false },
		{ "340282366920938463463374607431768211456", false, false },
		{ "1.0", false, false },
		{ "1e3", false, false },
		{ "\"1\"", false, false },
	};
	AUTO_PARSED parsed = { 0 };
	unsigned __int128 bits;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct json *json = parse(&parsed, cases[i].text);
		ck_assert_msg(json_to_integer(json, true, &bits) == cases[i].fits_signed, "%s", cases[i].text);
		ck_assert_msg(json_to_integer(json, false, &bits) == cases[i].fits_unsigned, "%s", cases[i].text);
	}
	ck_assert(json_to_integer(parse(&parsed, "340282366920938463463374607431768211455"), false, &bits));
	ck_assert(bits + 1 == 0);
}

UNIT_TEST(members_are_found_alike_in_small_and_large_objects)
{
	AUTO_PARSED parsed = { 0 };
	for (int count = 1; count <= 1000; count *= 10) {
		AUTO_BUF struct buf text = { 0 };
		buf_text(&text, "{\"twice\":\"first\",\"nothing\":null");
		for (int i = 0; i < count; i++)
			buf_printf(&text, ",\"m%d\":\"m%d\"", i, i);
		buf_text(&text, ",\"twice\":\"last\"}");
		const struct json *object = parse(&parsed, buf_string(&text));
		for (int i = 0; i < count; i++) {
			const char *key = arena_printf(&parsed.arena, "m%d", i);
			ck_assert_pstr_eq(json_string(json_member(object, key)), key);
		}
		ck_assert_pstr_eq(json_string(json_member(object, "twice")), "last");
		ck_assert(!json_member(object, "nothing") && !json_member(object, "m"));
	}
}

UNIT_TEST(json_may_be_640_levels_deep_and_no_more)
{
	static const size_t depths[] = { 640, 641, 4 << 20 };
	AUTO_PARSED parsed = { 0 };
	for (size_t i = 0; i < COUNT_OF(depths); i++) {
		AUTO_BUF struct buf text = { 0 };
		for (size_t level = 0; level < depths[i]; level++)
			buf_text(&text, "{\"\":");
		buf_char(&text, '0');
		for (size_t level = 0; level < depths[i]; level++)
			buf_char(&text, '}');
		ck_assert_int_eq(parse(&parsed, buf_string(&text)) != NULL, depths[i] == 640);
	}
	ck_assert_str_eq(parsed.reader.problem, "nested too deeply");
}
