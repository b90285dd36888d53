/* The arithmetic behind expressions, free of C's undefined cases. */
#pragma once

#include "value/reason.h"

/* Floats are held as the bits of a double. */
enum operation {
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_DIVIDE_UNSIGNED,
	OP_REMAINDER,
	OP_REMAINDER_UNSIGNED,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_SIGNED,
	OP_EQUAL,
	OP_LESS,
	OP_LESS_UNSIGNED,
	OP_SIGN_EXTEND, /* from `right` bits */
	OP_REAL_ADD,
	OP_REAL_SUBTRACT,
	OP_REAL_MULTIPLY,
	OP_REAL_DIVIDE,
	OP_REAL_EQUAL,
	OP_REAL_LESS,
	OP_REAL_FROM_X87, /* `right` has the bits above the first 64 */
	OP_REAL_FROM_QUAD,
	/* These ignore `right`. */
	OP_REAL_FROM_SIGNED,
	OP_REAL_FROM_UNSIGNED,
	OP_SINGLE_FROM_SIGNED, /* rounded once, which by way of a double it would not be */
	OP_SINGLE_FROM_UNSIGNED,
	OP_REAL_FROM_SINGLE,
	OP_REAL_FROM_HALF,
	OP_REAL_TO_SIGNED,
	OP_REAL_TO_UNSIGNED,
	OP_REAL_TO_SINGLE,
	/* Their operands are strings. */
	OP_TEXT_EQUAL,
	OP_TEXT_MATCHES,
	OP_COUNT
};

#define FLOAT_OUT_OF_RANGE FAULT("a float is out of the integer's range")

/* Returns a reason where the operation has no result. Not for the text operations. */
const struct reason *operation_apply(enum operation operation, uint64_t left, uint64_t right, uint64_t *result);

static inline bool operation_takes_text(enum operation operation)
{
	return operation == OP_TEXT_EQUAL || operation == OP_TEXT_MATCHES;
}

static inline double real_from_bits(uint64_t bits)
{
	double real;
	memcpy(&real, &bits, sizeof(real));
	return real;
}

static inline uint64_t real_to_bits(double real)
{
	return read_number(&real, sizeof(real));
}
