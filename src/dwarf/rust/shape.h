/* How rustc holds a value outside memory. Its debug info does not say, but the layout nearly always implies it. */
#pragma once

#include "value/type.h"

struct rust_scalar {
	uint64_t offset, size;
	bool is_float;
	bool is_bit; /* a byte that is 0 or 1, of which a register holds only the lowest bit */
};

struct rust_shape {
	enum { RUST_EMPTY, RUST_SCALAR, RUST_PAIR, RUST_MEMORY } kind;
	struct rust_scalar scalars[2];
	bool is_doubtful; /* it depends on what the debug info lacks, such as #[repr(C)] */
};

struct rust_shape rust_shape_of(const struct type *type);
bool rust_type_has_float(const struct type *type);
/* Whether it is a tuple, an array, a reference or a type of the standard library, which C code has no use for. */
bool rust_type_is_native(const struct type *type);
