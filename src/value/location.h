/* Where an object's bits are. */
#pragma once

#include "value/expr.h"
#include "value/type.h"

enum location_kind {
	LOCATION_MISSING,  /* reason */
	LOCATION_MEMORY,   /* at address `expr` */
	LOCATION_REGISTER, /* number */
	LOCATION_VALUE,    /* nowhere, but `expr` computes it */
	LOCATION_BYTES,    /* a constant */
	LOCATION_PIECES,
	LOCATION_POINTER, /* a pointer that was optimised away, to an object at `target` */
	LOCATION_ENTRY,   /* what was at `target` when the function was entered */
};

struct piece {
	uint64_t bits;
	const struct location *location;
};

typedef VEC(struct piece) piece_list;

struct location {
	enum location_kind kind;
	uint64_t skipped_bits; /* the object starts this far in */
	const struct reason *reason;
	const struct expr *expr;
	enum memory_space space;
	unsigned number;
	const uint8_t *bytes;
	size_t size;
	piece_list pieces;
	const struct location *target;
};

const struct location *location_new(struct arena *arena, struct location location);
const struct location *location_missing(struct arena *arena, const struct reason *reason);
const struct location *location_memory(struct arena *arena, const struct expr *address, enum memory_space space);
const struct location *location_register(struct arena *arena, unsigned number);
const struct location *location_value(struct arena *arena, const struct expr *value);
const struct location *location_bytes(struct arena *arena, const void *bytes, size_t size);
const struct location *location_pieces(struct arena *arena, piece_list pieces);
const struct location *location_at_entry(struct arena *arena, const struct location *location);

/* The `bits` that start `skipped_bits` in. Within one piece, that is a location of the piece's kind. */
const struct location *location_part(struct arena *arena, const struct location *location, uint64_t skipped_bits,
                                     uint64_t bits);
/* The first `bits`, at most 64, extended with zeros. */
const struct expr *location_read(struct arena *arena, const struct location *location, unsigned bits);
/* What the pointer at `location` points to. */
const struct location *location_follow(struct arena *arena, const struct location *location, enum memory_space space);
const struct expr *location_address(struct arena *arena, const struct location *location);
const struct location *location_rewrite(struct rewriter *rewriter, const struct location *location);
/* The first `bits`, as they were at the function's entry. A pointer among them leads to memory as it is at the hit. */
const struct location *location_entry_words(struct arena *arena, const struct location *location, uint64_t bits);
/* The same place, but missing for that reason in each hit where `is_bad` is not 0. */
const struct location *location_unless(struct arena *arena, const struct location *location, uint64_t bits,
                                       const struct expr *is_bad, const struct reason *reason);
void location_print(const struct location *location, const char *(*register_name)(unsigned number), struct buf *out);

/* The registers that it is in, or is found through. */
register_set location_registers(const struct location *location);
bool location_is_constant(const struct location *location);
