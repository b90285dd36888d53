#include "probe/sites/span_edges.h"

#include "base/text.h"

static struct error *mark_error(const struct request *request, const struct span_mark *mark, struct error *error)
{
	return config_locate(request, error_at(error, request->spec->text, mark->span));
}

static struct error *check_mark(const request_list *requests, const struct span_mark *mark)
{
	struct nearest nearest = { .wanted = mark->name };
	bool has_partner = false;
	FOR_EACH(request, requests) {
		FOR_EACH(other, &request->spec->marks) {
			bool is_same = same_text(other->name, mark->name);
			has_partner |= is_same && other->is_end != mark->is_end;
			if (!is_same && other->is_end != mark->is_end)
				nearest_offer(&nearest, other->name);
			if (is_same && other->keys.count != mark->keys.count)
				return error_hint(error_usage("'%s' has %zu key%s here, and %zu at %s", mark->name,
				                              mark->keys.count, plural(mark->keys.count),
				                              other->keys.count, spec_name(request->spec)),
				                  "give it the same keys, in the same order, at each place");
		}
	}
	if (has_partner)
		return NULL;
	AUTO_ARENA struct arena arena = { 0 };
	const char *verb = mark->is_end ? "begins" : "ends";
	return error_hint(error_usage("nothing %s '%s'", verb, mark->name), "%sadd a probe with '%s %s(%s)'",
	                  nearest_question(&arena, &nearest), verb, mark->name, mark->keys.count ? "KEY" : "");
}

struct error *spans_check_requests(const request_list *requests)
{
	FOR_EACH(request, requests) {
		FOR_EACH(mark, &request->spec->marks) {
			struct error *error = check_mark(requests, mark);
			if (error)
				return mark_error(request, mark, error);
		}
	}
	return NULL;
}

const struct site_info *span_place_add(struct site_builder *builder, const struct site_info *info,
                                       const struct arguments *arguments)
{
	struct arena *arena = builder->drafts->arena;
	const struct spec *spec = builder->probe->request->spec;
	struct span_place *place = ARENA_NEW(arena, struct span_place);
	place->info = *info;
	const struct shape **shapes = ARENA_ARRAY(arena, const struct shape *, arguments_value_count(arguments));
	for (size_t i = 0; i < arguments_value_count(arguments); i++)
		shapes[i] = arguments->readings.items[i].shape;
	size_t first_key = arguments->count;
	FOR_EACH(mark, &spec->marks) {
		struct span_edge edge = {
			.name = mark->name,
			.is_end = mark->is_end,
			.probe = builder->probe,
			.place = &place->info,
			.arg_count = mark->is_end && spec_mark(spec, mark->name, false) ? 0 : arguments->count,
			.first_key = first_key,
			.key_count = mark->keys.count,
			.keys = shapes + first_key,
			.is_result = mark->keys.count == 1 && term_is_builtin(mark->keys.items[0].term, BUILTIN_RETVAL),
		};
		first_key += mark->keys.count;
		PUSH(arena, &place->edges, arena_copy(arena, &edge, sizeof(edge)));
		PUSH(arena, &builder->drafts->span_edges, place->edges.items[place->edges.count - 1]);
	}
	return &place->info;
}

static struct error *edge_error(const struct span_edge *edge, struct error *error)
{
	const struct request *request = edge->probe->request;
	return mark_error(request, spec_mark(request->spec, edge->name, edge->is_end), error);
}

/* What a key must be at both ends. NULL for one that this place lacks, which matches nothing anyway. */
static const char *kind_of_key(const struct shape *shape)
{
	if (span_key_is_integer(shape))
		return "an integer or a pointer";
	shape = span_key_shape(shape);
	if (shape->kind == SHAPE_FLOAT)
		return "a float";
	return shape->kind == SHAPE_STRING ? "a string" : shape->count ? "a value with parts" : NULL;
}

static struct error *check_pair(const struct span_edge *begin, const struct span_edge *end)
{
	for (size_t i = 0; i < end->key_count; i++) {
		const char *first = kind_of_key(begin->keys[i]), *second = kind_of_key(end->keys[i]);
		if (first && second && !same_text(first, second))
			return error_hint(error_new("key %zu of '%s' is %s here, and %s at %s, so they can never match",
			                            i + 1, end->name, second, first, begin->probe->name),
			                  "give one a cast or a :TYPE, as in (void *)p or p:string");
	}
	for (size_t i = 0; i < end->arg_count; i++) {
		const char *name = end->place->args[i]->name;
		for (size_t j = 0; j < begin->arg_count; j++)
			if (same_text(name, begin->place->args[j]->name))
				return error_hint(error_new("both ends of '%s' record '%s': %s and %s", end->name, name,
				                            begin->probe->name, end->probe->name),
				                  "a span has the ARGs of both, so leave one out or rename it: NAME=%s",
				                  name);
	}
	return NULL;
}

static bool all_alike(const struct shape *const *left, const struct shape *const *right, size_t count);

static bool is_alike(const struct shape *a, const struct shape *b)
{
	if (a == b || !a || !b)
		return a == b;
	return a->kind == b->kind && same_text(a->name, b->name) && same_text(a->type, b->type) && a->size == b->size &&
	       a->is_signed == b->is_signed && a->hex == b->hex && a->character == b->character &&
	       a->style == b->style && same_text(a->link, b->link) && a->is_in_place == b->is_in_place &&
	       is_alike(a->view, b->view) && a->count == b->count && all_alike(a->children, b->children, a->count);
}

static bool all_alike(const struct shape *const *left, const struct shape *const *right, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!is_alike(left[i], right[i]))
			return false;
	return true;
}

/* The edges of one NAME. */
struct span_kind {
	span_edge_list begins, ends;
	VEC(const struct span_edge *) likes;
	size_t known_begins, known_likes; /* those of earlier plans come first */
	bool is_machine_wide, has_several_functions;
	const char *func;
};

static const struct span_edge *find_like(struct arena *arena, struct span_kind *kind, const struct span_edge *end)
{
	if (!end->arg_count)
		return NULL;
	FOR_EACH(like, &kind->likes)
		if ((*like)->arg_count == end->arg_count &&
		    all_alike((*like)->place->args, end->place->args, end->arg_count))
			return *like;
	PUSH(arena, &kind->likes, end);
	return end;
}

static void add_to_kind(struct arena *arena, struct span_kind *kind, struct span_edge *edge, bool is_new)
{
	PUSH(arena, edge->is_end ? &kind->ends : &kind->begins, edge);
	if (edge->is_end)
		edge->like = find_like(arena, kind, edge);
	if (!is_new) {
		kind->known_begins = kind->begins.count;
		kind->known_likes = kind->likes.count;
	}
	kind->is_machine_wide |= edge->probe->image->kind != IMAGE_PROGRAM;
	kind->has_several_functions |= kind->func && !same_text(kind->func, edge->place->func);
	kind->func = edge->place->func;
}

static void add_site(struct drafts *drafts, const struct span_edge *begin, const struct span_edge *end,
                     span_site_list *sites)
{
	struct site_info *info = arena_copy(drafts->arena, begin->place, sizeof(*info));
	info->index = drafts->infos.count;
	info->kind = HIT_SPAN;
	info->probe = begin->name;
	info->shows_place = false;
	info->arg_count = begin->arg_count + (end ? end->arg_count : 0);
	const struct shape **args = ARENA_ARRAY(drafts->arena, const struct shape *, info->arg_count);
	for (size_t i = 0; i < info->arg_count; i++)
		args[i] = i < begin->arg_count ? begin->place->args[i] : end->place->args[i - begin->arg_count];
	info->args = args;
	PUSH(drafts->arena, &drafts->infos, info);
	PUSH(drafts->arena, sites, { begin, end, info });
}

/* Each is held against one of the other end, which is enough where all must agree, and against each set of ARGs. */
static struct error *check_kind(const struct drafts *drafts, const struct span_kind *kind)
{
	if (!kind->begins.count || !kind->ends.count)
		return NULL; /* the other end is in a file that is not loaded yet */
	if (kind->begins.count * kind->likes.count > drafts->options->max_sites)
		return edge_error(
			kind->ends.items[0],
			error_hint(error_new("%zu beginnings with %zu kinds of end are past the limit of %zu",
		                             kind->begins.count, kind->likes.count, drafts->options->max_sites),
		                   "narrow the places, or raise the limit with --max-probes"));
	struct error *error;
	FOR_EACH(end, &kind->ends)
		if ((error = check_pair(kind->begins.items[0], *end)))
			return edge_error(*end, error);
	FOR_EACH(begin, &kind->begins) {
		if ((error = check_pair(*begin, kind->ends.items[0])))
			return edge_error(kind->ends.items[0], error);
		FOR_EACH(like, &kind->likes)
			if ((error = check_pair(*begin, *like)))
				return edge_error(*like, error);
	}
	return NULL;
}

static void add_sites(struct drafts *drafts, const struct span_kind *kind, span_site_list *sites)
{
	for (size_t i = 0; i < kind->begins.count; i++) {
		bool is_new = i >= kind->known_begins;
		if (is_new)
			add_site(drafts, kind->begins.items[i], NULL, sites);
		for (size_t j = is_new ? 0 : kind->known_likes; j < kind->likes.count; j++)
			add_site(drafts, kind->begins.items[i], kind->likes.items[j], sites);
	}
}

struct error *spans_join_edges(struct drafts *drafts, size_t first, span_site_list *sites)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct map by_name = { 0 };
	VEC(const struct span_kind *) kinds = { 0 };
	const span_edge_list *edges = &drafts->span_edges;
	for (size_t i = 0; i < edges->count; i++) {
		struct span_kind *kind = MAP_ENTER(&arena, &by_name, TEXT_KEY(edges->items[i]->name), struct span_kind);
		if (!kind->begins.count && !kind->ends.count)
			PUSH(&arena, &kinds, kind);
		add_to_kind(&arena, kind, edges->items[i], i >= first);
	}
	for (size_t i = first; i < edges->count; i++) {
		struct span_edge *edge = edges->items[i];
		const struct span_kind *kind = map_find(&by_name, TEXT_KEY(edge->name));
		edge->is_machine_wide = kind->is_machine_wide;
		edge->is_bound_to_frame = !edge->key_count && kind->ends.count && !kind->has_several_functions &&
		                          !spec_fires_at_return(edge->probe->request->spec);
	}
	FOR_EACH(kind, &kinds) {
		TRY(check_kind(drafts, *kind));
		add_sites(drafts, *kind, sites);
	}
	return NULL;
}
