#include "base/buf.h"

#include <stdio.h>

void buf_grow(struct buf *buf, size_t more)
{
	buf->capacity = MAX(buf->capacity * 2, buf->length + more + 64);
	buf->data = xresize(buf->data, buf->capacity);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	va_list again;
	va_copy(again, args);
	int length = vsnprintf(NULL, 0, format, args);
	if (length > 0) {
		vsnprintf(buf_reserve(buf, (size_t)length), (size_t)length + 1, format, again);
		buf->length += (size_t)length;
	}
	va_end(again);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	BUF_FORMAT_ARGUMENTS(buf, format);
}

static const char digit_names[] = "0123456789abcdef";

void buf_hex_digits(struct buf *buf, uint64_t value, size_t count)
{
	char *first = buf_reserve(buf, count);
	buf->length += count;
	for (size_t i = count; i-- > 0; value /= 16)
		first[i] = digit_names[value % 16];
}

enum { DIGITS_IN_WORD = 8, WORD_LIMIT = 100 * 1000 * 1000 };

/* One digit in each byte, the first in the lowest. It halves the number, and then all halves at once, twice. */
static inline uint64_t spread_digits(uint64_t value)
{
	uint64_t fours = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	return tens | (pairs - 10 * tens) << 8;
}

static inline void add_last_digits(struct buf *buf, uint64_t digits, size_t count)
{
	uint64_t text = (digits | UINT64_C(0x3030303030303030)) >> 8 * (DIGITS_IN_WORD - count);
	memcpy(buf_reserve(buf, sizeof(text)), &text, sizeof(text));
	buf->length += count;
}

void buf_decimal_digits(struct buf *buf, uint64_t value, size_t count)
{
	if (count > DIGITS_IN_WORD)
		buf_decimal_digits(buf, value / WORD_LIMIT, count - DIGITS_IN_WORD);
	if (count)
		add_last_digits(buf, spread_digits(value % WORD_LIMIT), MIN(count, DIGITS_IN_WORD));
}

/* By branches, which are predicted: what is written next need not wait for the digits. */
static size_t count_digits(uint64_t value)
{
	size_t count = 1;
	for (uint64_t limit = 10; value >= limit; limit *= 10)
		count++;
	return count;
}

void buf_unsigned(struct buf *buf, uint64_t value)
{
	if (value < 10) {
		buf_char(buf, digit_names[value]);
	} else if (value < WORD_LIMIT) {
		add_last_digits(buf, spread_digits(value), count_digits(value));
	} else {
		buf_unsigned(buf, value / WORD_LIMIT);
		add_last_digits(buf, spread_digits(value % WORD_LIMIT), DIGITS_IN_WORD);
	}
}

void buf_signed(struct buf *buf, int64_t value)
{
	if (value < 0)
		buf_char(buf, '-');
	buf_unsigned(buf, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void buf_hex(struct buf *buf, uint64_t value)
{
	buf_text(buf, "0x");
	size_t bits = value ? 64 - (size_t)__builtin_clzll(value) : 1;
	buf_hex_digits(buf, value, (bits + 3) / 4);
}

const char *buf_string(struct buf *buf)
{
	*buf_reserve(buf, 0) = '\0';
	return buf->data;
}

char *buf_take(struct buf *buf)
{
	buf_string(buf);
	char *text = buf->data;
	*buf = (struct buf){ 0 };
	return text;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}
