/* A fuzzer's bytes as a series of choices. Past the end, every choice is 0. */
#pragma once

#include "base/util.h"

struct input {
	const uint8_t *data;
	size_t size;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline uint64_t input_number(struct input *input, size_t size)
{
	size = MIN(size, input->size);
	uint64_t number = size ? read_number(input->data, size) : 0;
	input->data += size;
	input->size -= size;
	return number;
}

/* Below `count`, which is at most 256. */
static inline unsigned input_choice(struct input *input, unsigned count)
{
	return (unsigned)input_number(input, 1) % count;
}

/* Mostly small, of either sign, and sometimes anything. */
static inline uint64_t input_operand(struct input *input)
{
	uint64_t first = input_number(input, 1);
	return first == 0x80 ? input_number(input, 8) : (uint64_t)sign_extend(first, 8);
}

/* Fills all `size` bytes. */
static inline void input_bytes(struct input *input, void *bytes, size_t size)
{
	size_t given = MIN(size, input->size);
	memset(bytes, 0, size);
	if (given)
		memcpy(bytes, input->data, given);
	input->data += given;
	input->size -= given;
}
