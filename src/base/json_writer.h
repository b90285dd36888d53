/*
 * Appends JSON to a buffer, with no blanks:
 *
 *	json_open_object(out, NULL);		{
 *	json_put_string(out, "name", "main");	"name":"main"
 *	json_open_array(out, "lines");		,"lines":[
 *	json_put_unsigned(out, NULL, 7);	7
 *	json_close_array(out);			]
 *	json_close_object(out);			}
 *
 * A `key` is a name of ours, which needs no escapes. It is NULL for an element, for the outermost value, and after
 * json_put_key. The buffer's last byte tells whether a comma is due, so there is no other state: a buffer may hold
 * many lines, or only some members that json_put_raw adds to an object later.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

struct json;

/* The comma and the key. Call it yourself only to append a number that is formatted in a way of your own. */
static inline void json_begin_value(struct buf *out, const char *key)
{
	size_t length = key ? strlen(key) : 0;
	char *at = buf_reserve(out, length + strlen(",\"\":"));
	char last = (char)(out->length ? at[-1] : '\n');
	if (last != '{' && last != '[' && last != ':' && last != ',' && last != '\n')
		*at++ = ',';
	if (key) {
		*at++ = '"';
		at = mempcpy(at, key, length);
		*at++ = '"';
		*at++ = ':';
	}
	out->length = (size_t)(at - out->data);
}

/* JSON that was written earlier: a value or, without a `key`, also whole members or a key with its colon. */
static inline void json_put_raw(struct buf *out, const char *key, const char *json, size_t size)
{
	json_begin_value(out, key);
	buf_add(out, json, size);
}

static inline void json_open_object(struct buf *out, const char *key)
{
	json_put_raw(out, key, "{", 1);
}

static inline void json_close_object(struct buf *out)
{
	buf_char(out, '}');
}

static inline void json_open_array(struct buf *out, const char *key)
{
	json_put_raw(out, key, "[", 1);
}

static inline void json_close_array(struct buf *out)
{
	buf_char(out, ']');
}

static inline void json_put_null(struct buf *out, const char *key)
{
	json_put_raw(out, key, "null", strlen("null"));
}

static inline void json_put_bool(struct buf *out, const char *key, bool value)
{
	json_begin_value(out, key);
	buf_text(out, value ? "true" : "false");
}

static inline void json_put_unsigned(struct buf *out, const char *key, uint64_t value)
{
	json_begin_value(out, key);
	buf_unsigned(out, value);
}

static inline void json_put_signed(struct buf *out, const char *key, int64_t value)
{
	json_begin_value(out, key);
	buf_signed(out, value);
}

/* Null unless it is `known`. */
static inline void json_put_unsigned_if(struct buf *out, const char *key, bool known, uint64_t value)
{
	if (known)
		json_put_unsigned(out, key, value);
	else
		json_put_null(out, key);
}

/* A key that a user or a program gave us. The value follows, with NULL for its key. */
void json_put_key(struct buf *out, const char *text);
/* Bytes that are not UTF-8 become U+FFFD; it returns false if there were any. */
bool json_put_text(struct buf *out, const char *key, const char *text, size_t size);
/* The same for a C string. NULL gives null. */
bool json_put_string(struct buf *out, const char *key, const char *text);
void json_put_strings(struct buf *out, const char *key, const string_list *strings);
/* Keeps such bytes as they are, which JSON forbids: only for files that probectl alone reads. */
void json_put_lossless_string(struct buf *out, const char *key, const char *text);
/* As "0x1f": many readers hold numbers as doubles, which would round it. */
void json_put_address(struct buf *out, const char *key, uint64_t address);
/* A string with two hex digits for each byte. */
void json_put_hex_bytes(struct buf *out, const char *key, const void *bytes, size_t size);
/* What json_parse has read, with numbers as they were written. */
void json_put_tree(struct buf *out, const char *key, const struct json *json);
/* Starts a new line for the next member or element. */
void json_break_line(struct buf *out);
