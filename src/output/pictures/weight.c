#include "output/pictures/weight.h"

#include <float.h>
#include <stdio.h>

#include "base/text.h"

void format_weight(struct buf *out, struct weight weight)
{
	if (weight.real == 0) {
		format_integer(out, weight.whole, false);
		return;
	}
	double sum = weight.real + (double)weight.whole;
	char scientific[32];
	snprintf(scientific, sizeof(scientific), "%e", sum);
	int whole_digits = (int)strtol(strchr(scientific, 'e') + 1, NULL, 10) + 1;
	buf_printf(out, "%.*f", MAX(DBL_DIG - whole_digits, 1), sum);
	while (out->data[out->length - 1] == '0')
		out->length--;
	out->length -= out->data[out->length - 1] == '.';
}

void weigher_add_sites(struct weigher *weigher, const struct site_info *const *sites, size_t count)
{
	if (!weigher->key.name)
		return;
	for (size_t i = 0; i < count; i++)
		site_fields_add(weigher->arena, &weigher->sites, sites[i]);
	key_update(weigher->arena, &weigher->key, &weigher->sites);
}

static struct error *check_key(const struct weigher *weigher)
{
	return weigher->key.name ? key_check_number(&weigher->key, &weigher->sites, "--weight") : NULL;
}

struct error *weigher_start(struct weigher *weigher, struct arena *arena, const char *name, const struct run_info *run)
{
	*weigher = (struct weigher){ .arena = arena };
	if (name)
		weigher->key = key_named(name);
	weigher_add_sites(weigher, run->sites, run->site_count);
	return run->more_sites ? NULL : check_key(weigher);
}

static struct weight no_weight(struct weigher *weigher, enum weightless cause)
{
	weigher->weightless[cause]++;
	return (struct weight){ 0 };
}

struct weight weigh(struct weigher *weigher, const struct hit *hit)
{
	if (!weigher->key.name)
		return (struct weight){ 0 };
	const struct shape *shape = key_number_shape(&weigher->key, hit->site->index);
	if (!shape)
		return no_weight(weigher, WEIGHT_NOT_RECORDED);
	struct value storage;
	const struct value *value = key_value(&weigher->key, hit, &storage);
	bool is_real = shape->kind == SHAPE_FLOAT;
	if (value->missing || value->is_null) {
		if (!weigher->first_reason)
			weigher->first_reason = arena_strdup(weigher->arena, missing_note(value));
		return no_weight(weigher, WEIGHT_UNAVAILABLE);
	}
	if (is_real ? value->real < 0 : shape_is_signed(shape) && (int64_t)value->high < 0)
		return no_weight(weigher, WEIGHT_NEGATIVE);
	/* So no sum can overflow. */
	if (is_real ? !(value->real < 0x1p64) : value->high != 0)
		return no_weight(weigher, WEIGHT_TOO_LARGE);
	return is_real ? (struct weight){ .real = value->real } : (struct weight){ .whole = value->low };
}

struct error *weigher_end(const struct weigher *weigher, const struct notes *notes)
{
	static const char *const causes[WEIGHTLESS_COUNT] = {
		[WEIGHT_NOT_RECORDED] = "not among the probe's numbers",
		[WEIGHT_UNAVAILABLE] = "unavailable; the first reason: ",
		[WEIGHT_NEGATIVE] = "negative",
		[WEIGHT_TOO_LARGE] = "2^64 or more, or nan",
	};
	TRY(check_key(weigher));
	for (size_t cause = 0; cause < WEIGHTLESS_COUNT; cause++) {
		uint64_t count = weigher->weightless[cause];
		if (count)
			note(notes, "the widths leave out %" PRIu64 " record%s whose '%s' is %s%s", count,
			     plural(count), weigher->key.name, causes[cause],
			     cause == WEIGHT_UNAVAILABLE ? weigher->first_reason : "");
	}
	return NULL;
}
