#include "probe/inspect/variables.h"

#include "dwarf/variables/global_variable.h"
#include "dwarf/variables/variable.h"
#include "probe/sites/sites.h"

struct lister {
	struct drafts *drafts;
	const struct variable_query *query;
	const struct match *match;
	struct listed_site *site;
	struct map seen;
};

/* location_print's callback takes no context. */
static const struct arch *printed_arch;

static const char *register_name(unsigned number)
{
	const struct register_info *info = arch_register(printed_arch, number);
	if (info)
		return info->name;
	return number == REGISTER_CFA ? "cfa" : number == REGISTER_EVENT_RECORD ? "event" : "?";
}

static const char *describe_location(struct arena *arena, const struct image *image, const struct location *location)
{
	AUTO_BUF struct buf text = { 0 };
	printed_arch = image->arch;
	location_print(location, register_name, &text);
	return arena_strdup(arena, buf_string(&text));
}

/* An entry value must be readable at the entry. After that only the recorder has it, just as a result of arithmetic. */
static const struct expr *as_if_saved(struct rewriter *rewriter, const struct expr *expr)
{
	if (expr->kind != EXPR_ENTRY)
		return NULL;
	const struct expr *read = expr_rewrite(rewriter, expr->left);
	return expr_binary(rewriter->arena, OP_OR, read, read);
}

/* A site that reads nothing else. */
static const struct site *site_for(const struct lister *lister, const struct point *point,
                                   const struct reading *reading)
{
	struct drafts *drafts = lister->drafts;
	struct routine *routine = point->instance->routine;
	struct draft *draft = draft_add(drafts, NULL, SITE_HIT, routine, point->address, NULL);
	draft->site.event = lister->match->event;
	PUSH(drafts->arena, &draft->trees.readings,
	     reading_rewrite(&(struct rewriter){ drafts->arena, as_if_saved }, reading, NULL));
	draft_finish(drafts->arena, drafts->context.abilities, draft);
	return &draft->site;
}

/* The note is about what no engine has, or else about what the preferred one lacks. */
static void judge(struct lister *lister, const struct point *point, struct object object, const struct reading *reading,
                  struct listed_variable *variable)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct arena *arena = lister->drafts->arena;
	const struct site *site = site_for(lister, point, reading);
	const struct emit *emit = &site->capture->emits[0];
	bool wholly;
	const struct reason *gap = emit_first_gap(emit, capture_gaps(&scratch, site->capture, NULL), &wholly);
	variable->type = object.type;
	variable->note = reason_text(gap);
	if (gap && wholly)
		return;
	FOR_EACH(each, &lister->query->engines) {
		const struct abilities *engine = *each;
		if (site_image(site)->kind != IMAGE_PROGRAM && !engine->probes_kernel)
			continue;
		step_gaps unreadable =
			engine->unreadable_steps
				? engine->unreadable_steps(&scratch, site, lister->drafts->options->string_size)
				: NULL;
		gap = emit_first_gap(emit, capture_gaps(&scratch, site->capture, unreadable), &wholly);
		bool is_readable = !gap || !wholly;
		if (is_readable)
			PUSH(arena, &variable->engines, engine->name);
		if (each != lister->query->engines.items)
			continue;
		variable->needs_other_engine = !is_readable;
		if (!is_readable || !variable->note)
			variable->note = arena_strdup(arena, reason_text(gap));
	}
	if (variable->engines.count)
		variable->location = describe_location(arena, site_image(site), object.location);
}

/* Plans a probe of this variable alone, which may move past the prologue for it. */
static struct error *try_variable(struct lister *lister, struct listed_variable *variable)
{
	struct arena *arena = lister->drafts->arena;
	struct term term = { .kind = TERM_NAME, .name = variable->name };
	struct spec spec = *lister->query->spec;
	struct arguments arguments;
	struct object object;
	if (spec_fires_at_return(&spec))
		spec.place.kind = PLACE_ENTRY; /* parameters are read there */
	PUSH(arena, &spec.args, { .text = variable->name, .term = &term });
	TRY(arguments_compile(&lister->drafts->context, &spec, lister->match, false, &arguments));
	struct lookup lookup = lookup_at(&lister->drafts->context, &spec, lister->match, &arguments.point, false);
	TRY(lookup_name(&lookup, variable->name, NULL, &object));
	judge(lister, &arguments.point, object, &arguments.readings.items[0], variable);
	return NULL;
}

static void add_variable(struct lister *lister, const char *name, enum variable_role role)
{
	struct arena *arena = lister->drafts->arena;
	if (!map_add(arena, &lister->seen, TEXT_KEY(name)) || !name_filter_passes(lister->query->filter, name))
		return;
	struct listed_variable variable = { .name = name, .role = role };
	struct error *error = try_variable(lister, &variable);
	if (error)
		variable.note = arena_strdup(arena, error->message);
	error_free(error);
	PUSH(arena, &lister->site->variables, variable);
}

static void add_result(struct lister *lister, struct lookup *lookup, size_t index, struct object result)
{
	struct arena *arena = lister->drafts->arena;
	struct listed_variable variable = { .name = index ? arena_printf(arena, "$retval%zu", index + 1) : "$retval",
		                            .role = ROLE_RESULT };
	if (!name_filter_passes(lister->query->filter, variable.name))
		return;
	struct reading_options options = { .string_size = lister->drafts->options->string_size };
	struct reading reading = reading_of(arena, variable.name, result, &options);
	judge(lister, &lookup->point, result, &reading, &variable);
	PUSH(arena, &lister->site->variables, variable);
}

static void add_variables(struct lister *lister, struct lookup *lookup)
{
	bool at_return = spec_fires_at_return(lister->query->spec);
	FOR_EACH(extra, &lookup->extra_parameters)
		add_variable(lister, extra->name, ROLE_PARAMETER);
	FOR_EACH(each, &lookup->variables) {
		const struct variable *meant = scope_find(&lookup->variables, each->name);
		if (meant->is_hidden)
			continue;
		if (meant->is_parameter || (meant->is_on_heap && each->is_parameter))
			add_variable(lister, meant->name, ROLE_PARAMETER);
		else if (meant->is_visible && !meant->is_artificial && !at_return)
			add_variable(lister, meant->name, ROLE_LOCAL);
	}
	object_list results = at_return ? lookup_results(lookup) : (object_list){ 0 };
	for (size_t i = 0; i < results.count; i++)
		add_result(lister, lookup, i, results.items[i]);
	string_list globals =
		lister->query->with_globals ? global_names(lookup->arena, &lookup->point) : (string_list){ 0 };
	FOR_EACH(global, &globals)
		add_variable(lister, *global, ROLE_GLOBAL);
}

static struct error *inspect_match(struct site_builder *builder, const struct variable_query *query,
                                   const struct match *match, listed_sites *sites)
{
	struct arena *arena = builder->drafts->arena;
	struct lookup lookup = lookup_at(&builder->drafts->context, NULL, match, &match->point, false);
	if (!lookup.has_signature)
		return debug_info_missing_for(lookup.image, "listing variables", match->func);
	struct listed_site site = { .info = site_add_info(builder, match, &(struct arguments){ .point = match->point }),
		                    .routine = match->event
		                                       ? match->func
		                                       : instance_name(arena, &match->point.instance->routine->self) };
	struct lister lister = { .drafts = builder->drafts, .query = query, .match = match, .site = &site };
	add_variables(&lister, &lookup);
	PUSH(arena, sites, site);
	return NULL;
}

struct error *inspect_variables(struct planner *planner, struct image *image, const struct variable_query *query,
                                listed_sites *sites)
{
	const struct spec *spec = query->spec;
	struct request request = { .spec = spec };
	struct probe probe = { .request = &request, .name = spec->place.text };
	struct drafts drafts = planner_drafts(planner, query->engines.items[0]);
	struct site_builder builder = { .drafts = &drafts, .probe = &probe };
	match_list matches;
	TRY(planner_find_place(planner, &spec->place, &(image_list){ &image, 1, 1 }, &probe.image, &matches));
	*sites = (listed_sites){ 0 };
	struct error *first_error = NULL;
	FOR_EACH(match, &matches) {
		struct error *error =
			spec_fires_at_return(spec) && match->point.instance->parent
				? error_hint(error_new("%s is inlined, so its returns cannot be seen", match->func),
		                             "ask for its entry or one of its lines")
				: inspect_match(&builder, query, match, sites);
		if (first_error)
			error_free(error);
		else
			first_error = error;
	}
	if (first_error && sites->count) {
		size_t skipped = matches.count - sites->count;
		note_error(image->set->notes,
		           error_prefix(first_error, "skipped %zu site%s", skipped, plural(skipped)));
		return NULL;
	}
	return first_error;
}
