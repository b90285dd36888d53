#include "record/late/fit.h"

#include "dwarf/names/functions.h"
#include "image/symbols.h"
#include "probe/places/line_sets.h"
#include "probe/places/sdt_index.h"
#include "probe/watched.h"

bool place_can_be_sought(const struct place *place)
{
	return place->kind != PLACE_ADDRESS && place->kind != PLACE_EVENT;
}

bool place_means_every_function(const struct place *place)
{
	return place->kind != PLACE_SDT && place->function && !place->file &&
	       !place->function[strspn(place->function, "*?")];
}

/* Nothing that is linked today calls an old version, such as glibc's step or advance. */
static bool is_exported(const struct symbol *symbol)
{
	return symbol && symbol->is_global && !symbol->is_old_version;
}

static enum fit fit_of_copies(const copy_list *copies, bool is_in_any_namespace)
{
	enum fit best = FIT_NONE;
	FOR_EACH(copy, copies) {
		bool is_public = copy->by_ifunc || is_exported(copy->symbol);
		bool is_loose = is_in_any_namespace || copy->match == NAME_LOOSE;
		best = MAX(best, is_loose ? FIT_LOOSE : is_public ? FIT_EXPORTED : FIT_INTERNAL);
	}
	return best;
}

static enum fit fit_of_function(struct arena *arena, const struct place *place, struct image *image, bool skips_inlined)
{
	/* This spares reading the debug info, which is what takes time. */
	const struct symbol *symbol = place->file ? NULL : symbol_named(image, place->function, NULL);
	if (symbol && symbol->kind != SYMBOL_DATA)
		return is_exported(symbol) ? FIT_EXPORTED : FIT_INTERNAL;
	struct function_query query = { .name = place->function,
		                        .file = place->file,
		                        .skips_inlined = skips_inlined,
		                        .with_polls = place->kind == PLACE_CALL };
	copy_list copies = functions_find(arena, image, &query);
	if (!copies.count) {
		query.in_any_namespace = true;
		copies = functions_find(arena, image, &query);
	}
	return fit_of_copies(&copies, query.in_any_namespace);
}

enum fit place_fit(const struct place *place, struct image *image, bool skips_inlined)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (place->kind == PLACE_SDT)
		return sdt_index_find(&arena, image, place->provider, place->function).count ? FIT_EXPORTED : FIT_NONE;
	if (place->kind == PLACE_WRITE)
		return watched_is_in(place, image) ? FIT_INTERNAL : FIT_NONE;
	if (!place->function)
		return line_sets_of_file(image, place->file).count ? FIT_INTERNAL : FIT_NONE;
	return fit_of_function(&arena, place, image, skips_inlined);
}
