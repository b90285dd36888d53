/* Reading the parts of a section that libdw does not. Past the end, everything reads as 0. */
#pragma once

#include <libelf.h>

#include "base/util.h"

struct cursor {
	const uint8_t *at, *end;
	bool has_overrun;
};

/* Takes the next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	struct cursor part = { cursor->at, cursor->at, false };
	cursor->has_overrun |= size > (uint64_t)(cursor->end - cursor->at);
	if (cursor->has_overrun) {
		cursor->at = cursor->end;
		part.has_overrun = true;
	} else {
		part.end = cursor->at += size;
	}
	return part;
}

static inline struct cursor cursor_in(const Elf_Data *section, uint64_t offset)
{
	struct cursor cursor = { section->d_buf, (const uint8_t *)section->d_buf + section->d_size, false };
	cursor_part(&cursor, offset);
	return cursor;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	struct cursor part = cursor_part(cursor, size);
	return part.has_overrun ? 0 : read_number(part.at, size);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, unsigned *bits)
{
	uint64_t value = 0, byte;
	*bits = 0;
	do {
		byte = cursor_number(cursor, 1);
		value |= *bits < 64 ? (byte & 0x7f) << *bits : 0;
		*bits = MIN(*bits + 7, 64);
	} while (byte & 0x80);
	return value;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor)
{
	unsigned bits;
	return cursor_leb128(cursor, &bits);
}

static inline int64_t cursor_signed(struct cursor *cursor)
{
	unsigned bits;
	uint64_t value = cursor_leb128(cursor, &bits);
	return sign_extend(value, bits);
}
