#include "record/late/unfound.h"

#include "base/text.h"
#include "dwarf/names/functions.h"

/* Reading every name of a compiler takes long, and the user's own files are the likeliest to have the one meant. */
static image_list open_likeliest_files(const struct search *search, struct image_set *set)
{
	enum { MOST_FILES = 24 };
	image_list images = { 0 };
	for (int is_installed = 0; is_installed <= 1; is_installed++) {
		for (size_t i = search->files.count; i-- > 0 && images.count < MOST_FILES;) {
			const struct seen_file *file = search->files.items[i];
			struct image *image = NULL;
			if (file->is_readable && !file->is_tool && file->is_installed == is_installed)
				error_free(image_open(set, file->path, &image));
			if (image)
				PUSH(&set->arena, &images, image);
		}
	}
	return images;
}

static struct error *function_not_found(const struct place *place, const char *where, struct image_set *set,
                                        const image_list *images)
{
	struct arena *arena = &set->arena;
	struct nearest nearest = { .wanted = place->function };
	FOR_EACH(image, images)
		functions_offer_names(arena, *image, &nearest);
	struct error *error = error_new("no function '%s'%s%s in %s", place->function, place->file ? " from " : "",
	                                place->file ? place->file : "", where);
	if (nearest.count)
		return error_hint(error, "%s'probectl funcs -x FILE' lists a file's functions",
		                  nearest_question(arena, &nearest));
	return error_hint(error, "check that its program ran, and was built with -g; or name the file with -x, which "
	                         "also lets debuginfod serve it");
}

static struct error *not_found(const struct search *search, const struct sought *sought, struct image_set *set,
                               const image_list *images)
{
	const struct request *request = sought->request;
	const char *where =
		arena_printf(&set->arena, "any of the %zu programs and libraries that were loaded while recording",
	                     search->files.count);
	const struct place *place = sought->place;
	struct error *error;
	if (sought_is_in_named_file(sought))
		error = error_hint(error_new("the run never loaded %s", request->target.name),
		                   "check the name after -x");
	else if (place->kind == PLACE_SDT)
		error = error_hint(error_new("no SDT probe '%s' in %s", place->text, where),
		                   "'probectl funcs -x FILE sdt_*' lists a file's");
	else if (place->kind == PLACE_WRITE)
		error = error_hint(error_new("no variable for %s in %s", place->text, where),
		                   "check the name; only a global, or a part of one, can be watched");
	else if (place->function)
		error = function_not_found(place, where, set, images);
	else
		error = error_hint(error_new("no code from a file called '%s' in %s", place->file, where),
		                   "check the name; a file that was compiled without -g has no lines");
	return config_locate(request, error_at(error, request->spec->text, place->span));
}

/* If a function in within() was not found, its own error is reported instead. */
static bool lacks_a_scope(const struct sought *sought)
{
	FOR_EACH(scope, &sought->scopes)
		if (!(*scope)->is_probed)
			return true;
	return false;
}

struct error *search_check_found(struct search *search)
{
	CLEANUP(image_set_free) struct image_set set = search_new_images(search);
	set.avoids_debuginfod = true;
	image_list images = { 0 };
	struct error *errors = NULL;
	FOR_EACH(each, &search->sought) {
		struct sought *sought = *each;
		if (sought->is_probed || lacks_a_scope(sought))
			continue;
		if (!sought->failure && !images.count)
			images = open_likeliest_files(search, &set);
		errors = error_join(errors,
		                    sought->failure ? sought->failure : not_found(search, sought, &set, &images));
		sought->failure = NULL;
	}
	return errors;
}

static bool is_absent(const struct planner *planner, const struct probe *probe)
{
	const struct place *place = &probe->request->spec->place;
	if (probe->image || probe->request->target.kind != TARGET_DEFAULT || !place_can_be_sought(place))
		return false;
	FOR_EACH(image, &planner->loaded)
		if (place_fit(place, *image, false) != FIT_NONE)
			return false;
	return planner->loaded.count > 0;
}

struct error *unfound_suggest_late(struct error *errors, const struct planner *planner)
{
	for (struct error *error = errors; error; error = error->next) {
		const struct probe *probe = NULL;
		FOR_EACH(located, &planner->located)
			probe = same_text(error->source, (*located)->probe.request->spec->text) ? &(*located)->probe
			                                                                        : probe;
		if (probe && error->hint && is_absent(planner, probe))
			error = error_hint(error, "%s. If a plugin or a child has it, add --late; if the kernel, -K",
			                   error->hint);
	}
	return errors;
}
