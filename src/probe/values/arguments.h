/* What a spec reads at one match: its arguments, its result and its condition. */
#pragma once

#include "probe/values/formats.h"

struct wanted_value {
	struct argument argument;
	const char *name;
	struct reading_options options;
	bool needs_only_shape;
};

struct arguments {
	struct point point;    /* the match's, or a later one at which the prologue has stored what is wanted */
	reading_list readings; /* the arguments, a call's result or the keys of spans, then the condition's operands */
	size_t count;          /* of the arguments alone */
	bool has_result;
	size_t key_count;
	const struct expr *condition;
	VEC(struct wanted_value) at_entry; /* what each READING_SAVED stands for */
};

static inline size_t arguments_value_count(const struct arguments *arguments)
{
	return arguments->count + arguments->has_result + arguments->key_count;
}

/* With `is_lenient`, what this copy of the function lacks is marked rather than an error. */
struct error *arguments_compile(struct lookup_context *context, const struct spec *spec, const struct match *match,
                                bool is_lenient, struct arguments *arguments);
/* The readings of arguments->at_entry at `*entry`, which may move as the arguments' point does. */
reading_list arguments_read_at_entry(struct lookup_context *context, const struct spec *spec, const struct match *match,
                                     const struct arguments *arguments, struct point *entry);
