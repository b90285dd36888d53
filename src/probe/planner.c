#include "probe/planner.h"

#include "image/changes.h"
#include "image/kernel/kernel.h"
#include "probe/places/events.h"
#include "probe/places/target.h"
#include "probe/plan/coverage.h"
#include "probe/scopes.h"
#include "probe/sites/move.h"
#include "probe/sites/nonlocal_exits.h"
#include "probe/sites/resolve.h"
#include "probe/sites/span_edges.h"
#include "probe/span_keys.h"
#include "probe/watched.h"

enum { MOST_ERRORS = 100 };

struct planner planner_of(struct image_set *images)
{
	return (struct planner){ .images = images,
		                 .options = { .string_size = DEFAULT_STRING_SIZE, .max_sites = DEFAULT_MAX_SITES } };
}

void planner_free(struct planner *planner)
{
	FOR_EACH(located, &planner->located)
		error_free((*located)->error);
	arena_free(&planner->arena);
}

struct drafts planner_drafts(struct planner *planner, const struct abilities *abilities)
{
	return (struct drafts){
		.arena = &planner->arena,
		.notes = planner->images->notes,
		.options = &planner->options,
		.context = { .arena = &planner->arena,
		             .abilities = abilities,
		             .string_size = planner->options.string_size,
		             .shown_keys = planner->options.needs.has_only_keys ? &planner->options.needs.keys : NULL,
		             .scope_of_term = &planner->scope_of_term }
	};
}

static struct error *check_size(const struct plan_options *options, size_t sites)
{
	if (sites <= options->max_sites || options->only_warns_of_size)
		return NULL;
	return error_hint(error_new("this takes %zu sites, past the limit of %zu", sites, options->max_sites),
	                  "narrow the place, or raise the limit with --max-probes");
}

static void note_looking_up(const struct planner *planner, const struct probe *probe)
{
	AUTO_FREE char *step = xprintf("looking up %s", probe->request->spec->place.text);
	note_step(planner->images->notes, step);
}

struct error *planner_find_place(struct planner *planner, const struct place *place, const image_list *images,
                                 struct image **image, match_list *matches)
{
	/* Only a recorder can follow a future. For any other use, a call ends where its function returns. */
	struct place sought = *place;
	if (place->kind == PLACE_CALL && !planner->is_for_recording)
		sought.kind = PLACE_RETURN;
	if (place->kind == PLACE_WRITE)
		return watched_find(planner, place, images, image, matches);
	if (place->kind != PLACE_EVENT)
		return place_find(&planner->arena, &sought, images, planner->options.skips_inlined, image, matches);
	*image = images->items[0];
	if ((*image)->kind != IMAGE_KERNEL && planner->find_events)
		TRY(kernel_open(planner->images, NULL, image));
	return place_find_events(&planner->arena, place, *image, planner->find_events, matches);
}

static struct error *check_recorder(const struct planner *planner, const struct spec *spec)
{
	if (!spec->marks.count || planner->is_for_recording)
		return NULL;
	return error_at(error_hint(error_new("only 'probectl record' can pair the two ends of a span"),
	                           "give the spec to it with -e or -c, or add the two places as plain probes"),
	                spec->text, spec->marks.items[0].span);
}

/* `total` counts the matches so far, each of which takes a site at least. */
static struct error *find_place(struct planner *planner, struct located_probe *located, const image_list *images,
                                size_t *total)
{
	TRY(check_recorder(planner, located->probe.request->spec));
	note_looking_up(planner, &located->probe);
	if (planner->options.takes_next_line) {
		struct request *moved = arena_copy(&planner->arena, located->probe.request, sizeof(*moved));
		moved->spec =
			place_take_next_line(&planner->arena, moved->spec, images, planner->options.skips_inlined);
		located->probe.request = moved;
	}
	TRY(planner_find_place(planner, &located->probe.request->spec->place, images, &located->probe.image,
	                       &located->matches));
	TRY(check_size(&planner->options, *total + located->matches.count));
	*total += located->matches.count;
	return NULL;
}

static bool is_same_target(struct target_name left, struct target_name right)
{
	return left.kind == right.kind && same_text(left.name, right.name);
}

static struct probe probe_of(const struct request *request, size_t index)
{
	const struct spec *spec = request->spec;
	size_t marks = spec->marks.count;
	return (struct probe){ .index = index,
		               .request = request,
		               .name = spec_name(spec),
		               .ends_spans = marks && spec->marks.items[0].is_end,
		               .begins_spans = marks && !spec->marks.items[marks - 1].is_end };
}

void planner_locate(struct planner *planner, const request_list *requests, const image_list *loaded)
{
	image_list images = { 0 };
	size_t total = 0;
	note_step(planner->images->notes, "opening the files to probe");
	for (size_t i = 0; loaded && i < loaded->count; i++)
		PUSH(&planner->arena, &planner->loaded, loaded->items[i]);
	for (size_t i = 0; i < requests->count && planner->error_count < MOST_ERRORS; i++) {
		const struct request *request = &requests->items[i];
		struct error *error = NULL;
		if (i == 0 || !is_same_target(request[-1].target, request->target)) {
			images.count = 0;
			error = target_open(planner->images, request->target, loaded, &images);
		}
		if (!error && !images.count)
			continue; /* an earlier request has its target's error */
		struct located_probe *located = ARENA_NEW(&planner->arena, struct located_probe);
		located->probe = probe_of(request, planner->located.count);
		PUSH(&planner->arena, &planner->located, located);
		if (error) {
			located->error = config_locate(request, error);
		} else {
			error = find_place(planner, located, &images, &total);
			if (!error && planner->is_for_recording)
				error = planner_add_scopes(planner, &located->probe, &images, loaded);
			located->error = error ? probe_error(&located->probe, error) : NULL;
		}
		planner->error_count += error != NULL;
	}
}

/* On an error the drafts are as they were. */
static struct error *draft_probe(const struct planner *planner, struct drafts *drafts, struct located_probe *located)
{
	struct error *error = located->error;
	located->error = NULL;
	if (error)
		return error;
	size_t sites = drafts->all.count, infos = drafts->infos.count, guessed = drafts->guessed_sites;
	size_t edges = drafts->span_edges.count;
	note_looking_up(planner, &located->probe);
	error = drafts_add_probe(drafts, &located->probe, &located->matches);
	error = error ? error : check_size(&planner->options, drafts->all.count - drafts->guessed_sites);
	if (!error)
		return NULL;
	drafts->all.count = sites;
	drafts->infos.count = infos;
	drafts->span_edges.count = edges;
	drafts->guessed_sites = guessed;
	return probe_error(&located->probe, error);
}

static struct error *draft_all(const struct planner *planner, struct drafts *drafts)
{
	struct error *errors = NULL;
	size_t error_count = 0;
	FOR_EACH(located, &planner->located) {
		struct error *error = draft_probe(planner, drafts, *located);
		errors = error_join(errors, error);
		if (error && ++error_count == MOST_ERRORS)
			return error_join(errors,
			                  error_new("that makes %d errors; the rest was not looked at", MOST_ERRORS));
	}
	/* What went wrong in a file that changed meanwhile is beside the point. */
	struct error *change = image_set_check_unchanged(planner->images);
	if (change)
		error_free(errors);
	return change ? change : errors;
}

static void finish_sites(struct drafts *drafts, struct plan *plan)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct map groups = { 0 };
	FOR_EACH(each, &drafts->all) {
		struct draft *draft = *each;
		uintptr_t key[] = { (uintptr_t)draft->site.probe, (uintptr_t)draft->serves,
			            site_own_line(&draft->site) };
		bool is_new;
		unsigned *group = map_enter(&scratch, &groups, KEY(key), sizeof(*group), &is_new);
		if (is_new)
			*group = plan->group_count++;
		draft->site.group = *group;
		if (drafts->options->needs.stack == STACK_CALLER)
			draft_read_caller(draft);
		if (drafts->options->takes_stacks)
			draft_read_unlinked_caller(drafts->arena, draft);
		if (drafts->options->takes_stacks || drafts->options->needs.stack != STACK_UNUSED)
			draft_name_own_frames(drafts->arena, draft);
		draft_finish(drafts->arena, drafts->context.abilities, draft);
		PUSH(drafts->arena, draft->site.watched_size ? &plan->watchpoints : &plan->sites, &draft->site);
	}
	plan->infos = drafts->infos;
	plan->span_edges = drafts->span_edges;
	plan->last_id = drafts->last_id;
}

/* No other site needs a hit or an inlined copy, so the rest of its group can do without it, if that reports anything.
 */
static void set_refused_copies_apart(struct plan *plan, const refused_sites *refused)
{
	AUTO_FREE size_t *reporting = xalloc(plan->group_count * sizeof(*reporting));
	FOR_EACH(site, &plan->sites)
		reporting[(*site)->group] += (*site)->info != NULL;
	FOR_EACH(each, refused) {
		struct site *site = each->site;
		if ((site->role == SITE_HIT || site->role == SITE_UNSEEN_CALL) &&
		    reporting[site->group] > (site->info != NULL)) {
			reporting[site->group] -= site->info != NULL;
			site->group = plan->group_count++;
		}
	}
}

static struct error *drop_refused(struct plan *plan, const refused_sites *refused)
{
	AUTO_ARENA struct arena scratch = { 0 };
	set_refused_copies_apart(plan, refused);
	struct coverage coverage = coverage_of(&scratch, plan);
	FOR_EACH(each, refused)
		TRY(coverage_refuse(&coverage, each->site, each->why));
	KEEP_IF(site, &plan->sites, coverage_has(&coverage, *site));
	return NULL;
}

static void go_on_from_earlier_plans(struct planner *planner, struct drafts *drafts)
{
	drafts->last_id = planner->earlier.last_id;
	FOR_EACH(info, &planner->earlier.infos)
		PUSH(drafts->arena, &drafts->infos, *info);
	FOR_EACH(edge, &planner->earlier.span_edges)
		PUSH(drafts->arena, &drafts->span_edges, *edge);
	FOR_EACH(located, &planner->located)
		(*located)->probe.number = planner->earlier.probe_count + (*located)->probe.index;
}

struct error *planner_finish(struct planner *planner, const struct abilities *abilities, const struct plan **result)
{
	struct drafts drafts = planner_drafts(planner, abilities);
	go_on_from_earlier_plans(planner, &drafts);
	span_keys_choose_addresses(planner, &drafts.context);
	TRY(draft_all(planner, &drafts));
	span_site_list span_sites = { 0 };
	TRY(spans_join_edges(&drafts, planner->earlier.span_edges.count, &span_sites));
	if (planner->is_for_recording)
		sites_add_goroutines(&drafts);
	bool sees_nonlocal_exits = !planner->options.skips_nonlocal_exits &&
	                           (!planner->is_for_recording || drafts_add_nonlocal_exits(&drafts, &planner->loaded));
	size_t sites = drafts.all.count - drafts.guessed_sites;
	if (sites > planner->options.max_sites)
		note(drafts.notes,
		     "this takes %zu sites, past the limit of %zu: without --dry-run it needs --max-probes", sites,
		     planner->options.max_sites);
	refused_sites refused = drafts_move(&drafts);
	struct plan *plan = ARENA_NEW(&planner->arena, struct plan);
	*plan = (struct plan){ .images = planner->images,
		               .string_size = planner->options.string_size,
		               .span_sites = span_sites,
		               .sees_nonlocal_exits = sees_nonlocal_exits };
	FOR_EACH(located, &planner->located)
		PUSH(&planner->arena, &plan->probes, &(*located)->probe);
	finish_sites(&drafts, plan);
	*result = plan;
	return drop_refused(plan, &refused);
}
