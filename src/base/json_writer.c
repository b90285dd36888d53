#include "base/json_writer.h"

#include "base/json_reader.h"
#include "base/text.h"

static bool put_quoted(struct buf *out, const char *key, const char *text, size_t size, enum invalid_bytes invalid)
{
	json_put_raw(out, key, "\"", 1);
	bool is_utf8 = text_escape_json(out, text, size, invalid);
	buf_char(out, '"');
	return is_utf8;
}

bool json_put_text(struct buf *out, const char *key, const char *text, size_t size)
{
	return put_quoted(out, key, text, size, REPLACE_INVALID_BYTES);
}

bool json_put_string(struct buf *out, const char *key, const char *text)
{
	if (text)
		return json_put_text(out, key, text, strlen(text));
	json_put_null(out, key);
	return true;
}

void json_put_lossless_string(struct buf *out, const char *key, const char *text)
{
	put_quoted(out, key, text, strlen(text), KEEP_INVALID_BYTES);
}

void json_put_key(struct buf *out, const char *text)
{
	json_put_text(out, NULL, text, strlen(text));
	buf_char(out, ':');
}

void json_put_address(struct buf *out, const char *key, uint64_t address)
{
	json_put_raw(out, key, "\"", 1);
	buf_hex(out, address);
	buf_char(out, '"');
}

void json_put_hex_bytes(struct buf *out, const char *key, const void *bytes, size_t size)
{
	json_put_raw(out, key, "\"", 1);
	text_hex_encode(out, bytes, size);
	buf_char(out, '"');
}

/* U+FFFD is spelt in one way, whether it was read or stands for a byte, so that a second pass changes nothing. */
static void put_repaired(struct buf *out, const char *key, const char *text, size_t size)
{
	AUTO_BUF struct buf valid = { 0 };
	utf8_repair(&valid, text, size);
	json_put_text(out, key, buf_string(&valid), valid.length);
}

void json_put_tree(struct buf *out, const char *key, const struct json *json)
{
	if (json->type == JSON_STRING) {
		put_repaired(out, key, json->text, json->length);
	} else if (json->type == JSON_ARRAY) {
		json_open_array(out, key);
		for (size_t i = 0; i < json->count; i++)
			json_put_tree(out, NULL, &json->children[i]);
		json_close_array(out);
	} else if (json->type == JSON_OBJECT) {
		json_open_object(out, key);
		for (size_t i = 0; i < json->count; i++) {
			const struct json *member = &json->children[i];
			put_repaired(out, NULL, member->key, member->key_length);
			buf_char(out, ':');
			json_put_tree(out, NULL, member);
		}
		json_close_object(out);
	} else {
		json_put_raw(out, key, json->text, json->length);
	}
}

void json_break_line(struct buf *out)
{
	json_begin_value(out, NULL);
	buf_char(out, '\n');
}

void json_put_strings(struct buf *out, const char *key, const string_list *strings)
{
	json_open_array(out, key);
	FOR_EACH(string, strings)
		json_put_string(out, NULL, *string);
	json_close_array(out);
}
