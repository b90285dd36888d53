/* The entries of a DWARF expression's stack, and DWARF's arithmetic on them. */
#pragma once

#include "value/location.h"

struct stack_type {
	enum { STACK_GENERIC, STACK_SIGNED, STACK_UNSIGNED, STACK_FLOAT, STACK_OTHER } kind;
	unsigned size;
	unsigned spare_bits; /* of its bytes, that an integer does not use */
};

/* An integer is extended to 64 bits by its signedness; a float is held as a double. */
struct typed_value {
	const struct expr *expr;
	struct stack_type type;
	const struct location *whole; /* of a value too wide for `expr`, or NULL */
};

struct typed_value typed_generic(const struct expr *expr);
struct typed_value typed_read(struct arena *arena, const struct location *location, struct stack_type type);
/* Its bits, as an object of its type holds them. */
const struct location *typed_bits(struct arena *arena, struct typed_value value);
struct typed_value typed_convert(struct arena *arena, struct typed_value value, struct stack_type type);

bool typed_is_unary(uint8_t atom);
bool typed_is_binary(uint8_t atom);
struct typed_value typed_unary(struct arena *arena, uint8_t atom, struct typed_value value);
struct typed_value typed_binary(struct arena *arena, uint8_t atom, struct typed_value left, struct typed_value right);
