/* A part of a record, as a term such as cart.items[i].price names it, at one site. */
#pragma once

#include "cli/filter/names.h"
#include "value/machine.h"

/* It is a key, or a route from the hit, or a route from an element of another selection. */
struct selection {
	const struct field *field; /* NULL if the site has no such value */
	struct name *key;
	struct key_route route;
	const struct selection *whole;
	const struct field *element;
	const struct expr *index;    /* a position in `whole`, or a key of that map; */
	const struct term *text_key; /* or else a string that is such a key */
};

struct selector {
	struct names *names;
	const struct site_fields *site;
	struct error *(*compile_index)(struct selector *selector, const struct term *term, const struct expr **index);
};

/* An integer, a bool, an enum or a pointer, of up to 64 bits. */
static inline bool shape_is_word(const struct shape *shape)
{
	enum shape_kind kind = shape->kind;
	return shape->size <= 8 && (kind == SHAPE_SIGNED || kind == SHAPE_UNSIGNED || kind == SHAPE_BOOL ||
	                            kind == SHAPE_ENUM || kind == SHAPE_POINTER);
}

/* The selection of the argument that was recorded under just the term's text, as `end-begin` or `*v` is; or NULL. */
const struct selection *select_verbatim(struct selector *selector, const struct term *term);
struct error *select_term(struct selector *selector, const struct term *term, const struct selection **selection);
/* `machine` gives the operands of the indexes. The result may be `storage`. */
const struct value *selection_value(const struct selection *selection, const struct hit *hit,
                                    const struct machine *machine, struct value *storage);
