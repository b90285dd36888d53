#include "probe/scopes.h"

#include "base/notebook.h"

struct scope_search {
	struct planner *planner;
	const struct probe *probe;
	const image_list *images, *loaded;
};

/* It has the text of the user's spec, so that errors point into that. */
static const struct request *request_of(struct arena *arena, const struct probe *probe, const struct term *within)
{
	const struct spec *users = probe->request->spec;
	struct spec spec = { .text = users->text,
		             .place = { .kind = PLACE_RETURN,
		                        .text = arena_strndup(arena, users->text + within->span.start,
		                                              within->span.length),
		                        .span = within->span,
		                        .function = within->name,
		                        .file = within->file } };
	struct request *request = arena_copy(arena, probe->request, sizeof(*request));
	request->spec = arena_copy(arena, &spec, sizeof(spec));
	return request;
}

static struct error *find_in(const struct scope_search *search, const image_list *images, struct located_probe *scope)
{
	return place_find(&search->planner->arena, &scope->probe.request->spec->place, images, false,
	                  &scope->probe.image, &scope->matches);
}

static struct error *find_function(const struct scope_search *search, struct located_probe *scope)
{
	const image_list *loaded = search->loaded;
	struct error *error = find_in(search, search->images, scope);
	if (!loaded || !loaded->count || loaded->items == search->images->items)
		return error;
	if (error) {
		error_free(error);
		return find_in(search, loaded, scope);
	}
	/* A library has many static functions with everyday names, which the user knows nothing of. */
	struct located_probe in_program = { .probe = scope->probe };
	error = find_in(search, &(image_list){ loaded->items, 1, 1 }, &in_program);
	if (!error && in_program.probe.image != scope->probe.image) {
		note_about(search->planner->images->notes, NOTE_FOR_USER, scope->probe.name,
		           ": means the program's function; for that of %s, add @FILE", scope->probe.image->name);
		*scope = in_program;
	}
	error_free(error);
	return NULL;
}

static struct error *leave_out_inlined(const struct planner *planner, struct located_probe *scope)
{
	size_t all = scope->matches.count;
	if (routine_has_go_code(scope->matches.items[0].point.instance->routine))
		return error_new("a goroutine moves among threads, so within() cannot follow a call in Go");
	KEEP_IF(match, &scope->matches, !match->point.instance->parent);
	if (!scope->matches.count)
		return error_hint(error_new("%s is always inlined, so its calls have no end that can be seen",
		                            scope->probe.request->spec->place.function),
		                  "name one of its callers");
	if (scope->matches.count < all)
		note_about(planner->images->notes, NOTE_FOR_RECORDING, scope->probe.name,
		           ": the inlined copies are no calls, so hits in them are filtered out; name a caller");
	return NULL;
}

static const struct probe *find_known(const struct planner *planner, const struct probe *scope)
{
	FOR_EACH(known, &planner->scopes)
		if ((*known)->image == scope->image && same_text((*known)->name, scope->name))
			return *known;
	return NULL;
}

static struct error *add_scope(const struct scope_search *search, const struct term *within)
{
	struct planner *planner = search->planner;
	struct located_probe *scope = ARENA_NEW(&planner->arena, struct located_probe);
	const struct request *request = request_of(&planner->arena, search->probe, within);
	scope->probe = (struct probe){
		.index = planner->located.count, .request = request, .name = request->spec->place.text, .is_scope = true
	};
	struct error *error = find_function(search, scope);
	const struct probe *known = error ? NULL : find_known(planner, &scope->probe);
	error = error || known ? error : leave_out_inlined(planner, scope);
	if (error)
		return error_at(error, request->spec->text, within->span);
	if (!known) {
		known = &scope->probe;
		PUSH(&planner->arena, &planner->located, scope);
		PUSH(&planner->arena, &planner->scopes, known);
	}
	*MAP_ENTER(&planner->arena, &planner->scope_of_term, POINTER_KEY(within), size_t) =
		planner->earlier.probe_count + known->index;
	return NULL;
}

static struct error *add_scopes_of(const struct scope_search *search, const struct term *term)
{
	if (!term)
		return NULL;
	if (term->kind == TERM_WITHIN)
		return map_find(&search->planner->scope_of_term, POINTER_KEY(term)) ? NULL : add_scope(search, term);
	TRY(add_scopes_of(search, term->left));
	TRY(add_scopes_of(search, term->right));
	return add_scopes_of(search, term->otherwise);
}

struct error *planner_add_scopes(struct planner *planner, const struct probe *probe, const image_list *images,
                                 const image_list *loaded)
{
	return add_scopes_of(&(struct scope_search){ planner, probe, images, loaded }, probe->request->spec->condition);
}

struct error *planner_add_scope_in(struct planner *planner, const struct request *request, const struct term *within,
                                   struct image *image)
{
	struct probe user = { .request = request };
	struct error *error =
		add_scope(&(struct scope_search){ planner, &user, &(image_list){ &image, 1, 1 }, NULL }, within);
	return error ? config_locate(request, error) : NULL;
}
