/*
 * The expression compiler has two halves that call each other, for arguments and conditions alike. terms.c finds
 * objects: names, members, elements. This one computes, by C's rules. In `a[i + 1].n > 3` they take turns four times.
 */
#pragma once

#include "probe/values/lookup.h"
#include "probe/values/number.h"
#include "value/capture/reading.h"

/*
 * An operand can be a value of the site in its own right, which may then be read at the call's entry, or be a string.
 * `add` makes it one, a string if `as_text`, and gives its index and how it is read.
 */
struct operands {
	bool takes_all; /* as a condition does; an ARG leaves it only the strings, and what is read at the entry */
	struct error *(*add)(struct operands *operands, const struct term *term, bool as_text, size_t *index,
	                     struct reading *reading);
};

/* `operands` is NULL where the result is part of an address, which no such value may be. */
struct error *term_number(struct lookup *lookup, struct operands *operands, const struct term *term,
                          struct number *number);
