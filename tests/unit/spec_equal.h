/* Whether two specs mean the same, however they were typed. The fuzz targets use it too. */
#pragma once

#include "probe/spec/spec.h"

static inline bool terms_equal(const struct term *a, const struct term *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->number != b->number)
		return false;
	bool same_name =
		a->kind == TERM_STRING ? memcmp(a->name, b->name, a->number) == 0 : same_text(a->name, b->name);
	return same_name && same_text(a->file, b->file) && same_text(a->member, b->member) && a->offset == b->offset &&
	       a->real == b->real && a->builtin == b->builtin && a->operation == b->operation && a->arrow == b->arrow &&
	       a->user == b->user && a->is_unsigned == b->is_unsigned && a->is_long == b->is_long &&
	       a->is_single == b->is_single && terms_equal(a->left, b->left) && terms_equal(a->right, b->right) &&
	       terms_equal(a->otherwise, b->otherwise);
}

static inline bool places_equal(const struct place *a, const struct place *b)
{
	return a->kind == b->kind && a->number == b->number && same_text(a->function, b->function) &&
	       same_text(a->file, b->file) && same_text(a->pattern, b->pattern) && same_text(a->provider, b->provider);
}

static inline bool formats_equal(const struct format *a, const struct format *b)
{
	return a->kind == b->kind && a->bits == b->bits && a->width == b->width && a->shift == b->shift &&
	       a->count == b->count;
}

static inline bool arguments_equal(const struct argument *left, const struct argument *right, size_t count)
{
	for (; count; count--, left++, right++)
		if (!same_text(left->name, right->name) || left->user != right->user ||
		    !formats_equal(&left->format, &right->format) || !terms_equal(left->term, right->term))
			return false;
	return true;
}

static inline bool specs_equal(const struct spec *a, const struct spec *b)
{
	if (a->args.count != b->args.count || !arguments_equal(a->args.items, b->args.items, a->args.count) ||
	    a->marks.count != b->marks.count)
		return false;
	for (size_t i = 0; i < a->marks.count; i++) {
		const struct span_mark *left = &a->marks.items[i], *right = &b->marks.items[i];
		if (!same_text(left->name, right->name) || left->is_end != right->is_end ||
		    left->keys.count != right->keys.count ||
		    !arguments_equal(left->keys.items, right->keys.items, left->keys.count))
			return false;
	}
	return same_text(a->group, b->group) && same_text(a->name, b->name) && places_equal(&a->place, &b->place) &&
	       terms_equal(a->condition, b->condition);
}
