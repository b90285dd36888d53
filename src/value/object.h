/* Walking from an object to its members, elements and targets, and reading it. */
#pragma once

#include "value/location.h"

/* An object of the program: what a name or an expression stands for. */
struct object {
	const struct type *type;
	const struct location *location;
	unsigned bit_size; /* of a bitfield, else 0 */
};

typedef VEC(struct object) object_list;

/* In place of an object that can be neither read nor taken apart. */
struct object object_unknown(struct arena *arena, const struct type *type, const struct reason *reason);
struct object object_member(struct arena *arena, struct object record, const struct member *member);
bool object_find_member(struct arena *arena, struct object record, const char *name, struct object *member);
/* A field of a Go struct's embedded fields: the shallowest of that name. */
bool object_find_promoted(struct arena *arena, struct object record, const char *name, struct object *member);
/* The element of a run of objects that starts with `first`. */
struct object object_element(struct arena *arena, struct object first, const struct expr *index);
/* What a pointer or reference points to, or an array's first element. */
struct object object_target(struct arena *arena, struct object object);
/* How many of a number's bits count. */
unsigned object_bits(struct object object);
/* An integer's or pointer's value, extended to 64 bits by its signedness. */
const struct expr *object_integer(struct arena *arena, struct object object);
/* The bits of a number above its first 64, extended likewise. */
const struct expr *object_high_word(struct arena *arena, struct object object);
/* A float of any size, as a double. */
const struct expr *object_real(struct arena *arena, struct object object);
