/* Rust's enums with data. One member says which variant it is, or a value that the main variant cannot have does. */
#pragma once

#include "value/object.h"

/* Or NULL. */
const struct variant *variant_named(const struct type *type, const char *name);
/* 0 or 1. */
const struct expr *variant_is_chosen(struct arena *arena, struct object whole, const struct variant *variant);
/* The one field of a variant such as Some(x), and else the struct of its fields. It is not checked to be there. */
struct object variant_payload(struct arena *arena, struct object whole, const struct variant *variant);
/* Whether the members of the struct are numbered, as a tuple's are. */
bool has_numbered_fields(const struct type *type);
