/* Go takes a value apart into its numbers and pointers, both to pass it and to keep it in registers. */
#pragma once

#include "value/location.h"

struct go_field {
	uint64_t offset, size;
	bool is_float, is_pointer;
	const struct location *location; /* for the caller to fill in */
};

enum { GO_MOST_FIELDS = 32 }; /* more than there are registers */

struct go_fields {
	struct go_field items[GO_MOST_FIELDS];
	size_t count;
};

/* False if the type is only ever in memory: it has an array of several elements, or too many fields. */
bool go_fields_of(const struct type *type, struct go_fields *fields);
/* The whole value, with its padding, from where each field is. */
const struct location *go_fields_join(struct arena *arena, const struct go_fields *fields, uint64_t size);
