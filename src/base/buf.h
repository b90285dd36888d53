/* A growing byte buffer. A zeroed one is empty. */
#pragma once

#include <stdarg.h>

#include "base/util.h"

struct buf {
	char *data;
	size_t length, capacity;
};

#define AUTO_BUF CLEANUP(buf_free)

void buf_grow(struct buf *buf, size_t more);

/* Room for `more` bytes and a NUL at the returned address; the caller adds to length. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
	if (buf->capacity - buf->length <= more)
		buf_grow(buf, more);
	return buf->data + buf->length;
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t size)
{
	if (size)
		memcpy(buf_reserve(buf, size), bytes, size);
	buf->length += size;
}

static inline void buf_char(struct buf *buf, char character)
{
	char *end = buf_reserve(buf, 1);
	buf->length++; /* first, or it would be read again: a char may alias it */
	*end = character;
}

static inline void buf_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF(2, 0);
/* In a variadic function, whose last named parameter is `format`. */
#define BUF_FORMAT_ARGUMENTS(buf, format) \
	do { \
		va_list args; \
		va_start(args, format); \
		buf_vprintf(buf, format, args); \
		va_end(args); \
	} while (0)

/* These avoid printf, for the path that every hit takes. */
void buf_unsigned(struct buf *buf, uint64_t value);
void buf_signed(struct buf *buf, int64_t value);
void buf_hex(struct buf *buf, uint64_t value); /* with 0x */
/* The last `count` digits, with leading zeros. */
void buf_decimal_digits(struct buf *buf, uint64_t value, size_t count);
void buf_hex_digits(struct buf *buf, uint64_t value, size_t count);

/* The contents with a NUL, until the next change. */
const char *buf_string(struct buf *buf) __attribute__((returns_nonnull));
/* The same for the caller to free; the buffer is left empty. */
char *buf_take(struct buf *buf) __attribute__((returns_nonnull));
void buf_free(struct buf *buf);
