/* Numbers with C's types, and C's conversions between them. Casts, :TYPE and the operators all go by these. */
#pragma once

#include "value/capture/reading.h"

/* After the integer promotions. An integer is extended to 64 bits by its signedness, and a float is held as a double.
 */
struct number {
	const struct expr *expr;
	bool is_real, is_unsigned;
	bool is_long;              /* 64 bits: a long, or a double */
	bool is_cut;               /* these are only the low 64 bits of a wider integer */
	const struct type *source; /* the type that it had before it was promoted; NULL for a result of arithmetic */
	unsigned bits;             /* of the source */
};

/* An integer, a bool or an enum. */
bool type_is_integral(const struct type *type);
/* The same, a float or a pointer. */
bool type_is_scalar(const struct type *type);

struct number number_of_type(const struct expr *expr, const struct type *type, unsigned bits);
/* With the type of a READING_NUMBER. */
struct number number_of_reading(const struct expr *expr, const struct reading *reading);
/* Of a scalar. */
struct number number_of_object(struct arena *arena, struct object object);
/* What a cast to that scalar type gives, as a number or as an object that is nowhere in memory. */
struct number number_cast(struct arena *arena, struct number number, const struct type *type);
struct object number_as_object(struct arena *arena, struct number number, const struct type *type);
/* With the type that it has. */
struct object number_object(struct arena *arena, struct number number);
/* 0 or 1. */
const struct expr *number_truth(struct arena *arena, struct number number);
/* A result of the same type as `like`: wrapped around, or rounded. */
struct number number_like(struct arena *arena, const struct expr *expr, struct number like);
/* The usual arithmetic conversions. */
void numbers_balance(struct arena *arena, struct number *left, struct number *right);
