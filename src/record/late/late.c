#include "record/late/late.h"

#include <unistd.h>

#include "image/loader/libraries.h"
#include "image/loader/loaded.h"
#include "probe/plan/gap_notes.h"
#include "record/engine/targets.h"
#include "record/late/growth.h"
#include "record/late/tools.h"
#include "record/late/unfound.h"
#include "record/late/watching.h"

static bool seeks_names(const struct run_options *options)
{
	return options->command.argv ? options->asks_for_late || command_is_wrapper(&options->command)
	                             : options->asks_for_late && options->pids.count;
}

/* Only --late makes -x wait for its file: otherwise a typo there would cost a whole run. */
static bool is_sought(const struct run_options *options, const struct request *request)
{
	return seeks_names(options) && place_can_be_sought(&request->spec->place) &&
	       (request->target.kind == TARGET_DEFAULT ||
	        (request->target.kind == TARGET_FILE && options->asks_for_late));
}

static void foresee_images(struct late *late, const image_list *images, bool is_subject)
{
	PUSH(&late->arena, &late->foreseen,
	     { .pid = getpid(),
	       .files = code_files_of_images(&late->arena, images),
	       .is_subject = is_subject,
	       .is_foreseen = true });
}

static void foresee_command(struct late *late, struct image_set *set, image_list *loaded)
{
	const char *path = command_subject(&late->arena, &late->planning.options->command);
	struct image *subject = NULL;
	if (path)
		error_free(image_open(set, path, &subject));
	image_list own = *loaded;
	bool is_own = own.count && own.items[0] == subject;
	if (subject && !is_own)
		*loaded = libraries_of_program(subject);
	if (subject)
		foresee_images(late, loaded, true);
	if (!is_own)
		foresee_images(late, &own, false);
	late->needs_holding |= !is_own;
}

static void foresee_processes(struct late *late)
{
	number_list pids = run_targets(&late->arena, late->planning.options);
	FOR_EACH(pid, &pids) {
		maps_lines lines;
		error_free(maps_read(&late->arena, (int)*pid, &lines));
		code_files files = code_files_of_process(&late->arena, (int32_t)*pid, &lines);
		PUSH(&late->arena, &late->foreseen, { (int32_t)*pid, files, .is_subject = true, .is_foreseen = true });
	}
}

/* A spec with within() is left to a plan that can share its scopes with later ones. */
static void find_for_first_plan(struct late *late)
{
	if (!late->planning.options->command.argv || !late->foreseen.items[0].is_subject)
		return;
	late->first_finds = search_look(&late->search, &late->arena, &late->foreseen.items[0]);
	KEEP_IF(find, &late->first_finds, !find->is_in_reserve && !find->sought->within && !find->sought->scopes.count);
	FOR_EACH(find, &late->first_finds) {
		find_mark_tried(find);
		late_note_source(late, find, late->notes);
	}
}

static request_list first_requests(struct late *late, const request_list *requests)
{
	request_list first = { 0 };
	FOR_EACH(request, requests) {
		size_t before = first.count;
		if (!is_sought(late->planning.options, request))
			PUSH(&late->arena, &first, *request);
		FOR_EACH(find, &late->first_finds)
			if (find->sought->request->spec == request->spec)
				PUSH(&late->arena, &first, find_request(find));
		late->has_found_all &= first.count > before;
	}
	return first;
}

struct late *late_new(const struct run_options *options, struct planner *first, request_list *requests,
                      image_list *loaded)
{
	size_t count = 0;
	FOR_EACH(request, requests)
		count += is_sought(options, request);
	if (!count && !(options->watches_variables && (options->command.argv || options->pids.count)))
		return NULL;
	struct late *late = xalloc(sizeof(*late));
	*late = (struct late){ .search = { .images = first->images, .skips_inlined = first->options.skips_inlined },
		               .planning = { .search = &late->search, .options = options, .first = first },
		               .notes = first->images->notes,
		               .has_found_all = true,
		               .needs_holding = options->asks_for_late || options->is_system_wide,
		               .holder.channel = -1 };
	FOR_EACH(request, requests)
		if (is_sought(options, request))
			search_add(&late->search, request);
	note_step(late->notes, "looking for the names in the first files");
	if (options->command.argv)
		foresee_command(late, first->images, loaded);
	else
		foresee_processes(late);
	find_for_first_plan(late);
	*requests = first_requests(late, requests);
	late->needs_holding |= !late->has_found_all || (options->watches_variables && options->command.argv);
	return late;
}

void late_take_first_plan(struct late *late, const struct engine_type *type, const struct abilities *abilities,
                          const struct plan *plan)
{
	late->planning.type = type;
	late->planning.abilities = abilities;
	late->first_plan = plan;
	late_enter_plan(late, plan, &late->first_finds, NULL);
}

static struct error *take_foreseen(struct late *late)
{
	late_tell_presence(late, late->first_plan, BEFORE_START);
	FOR_EACH(process, &late->foreseen)
		TRY(late_take(late, process, BEFORE_START));
	return NULL;
}

string_list late_unfound_names(const struct late *late, struct arena *arena)
{
	string_list names = { 0 };
	FOR_EACH(sought, &late->search.sought)
		if (!(*sought)->within && !(*sought)->is_probed)
			PUSH(arena, &names, spec_name((*sought)->request->spec));
	return names;
}

struct error *late_describe(struct late *late, struct arena *arena, string_list *lines)
{
	late->planning.is_dry_run = true;
	TRY(take_foreseen(late));
	string_list names = late_unfound_names(late, arena);
	FOR_EACH(plan, &late->plans) {
		TRY(late->planning.type->describe(arena, late->planning.options, &(*plan)->coverage, lines));
		coverage_note_gaps(&(*plan)->coverage);
		late_reveal(late, *plan);
	}
	FOR_EACH(name, &names)
		note_about(late->notes, NOTE_FOR_USER, *name,
		           ": the run would look in each program and library as it is loaded");
	return NULL;
}

struct error *late_start(struct late *late, struct engine *engine)
{
	late->engine = engine;
	late->planning.earlier.infos = engine->infos;
	TRY(take_foreseen(late));
	watching_start(late);
	return NULL;
}

bool late_has_found_all(const struct late *late)
{
	return late->has_found_all;
}

void late_begin_output(struct late *late)
{
	late->has_output = true;
}

static struct error *announce_sites(struct late *late)
{
	watching_announce_sites(late);
	struct error *error = late->error;
	late->error = NULL;
	late->has_output &= !error;
	return error;
}

struct error *late_poll(struct late *late)
{
	TRY(watching_poll(late));
	return announce_sites(late);
}

struct error *late_stop(struct late *late)
{
	late->watcher.wake_fd = -1;
	return holder_stop(&late->holder);
}

struct error *late_finish(struct late *late)
{
	watching_finish(late);
	FOR_EACH(plan, &late->plans)
		if ((*plan)->is_in_reserve && !(*plan)->finds.items[0].sought->is_found)
			late_reveal(late, *plan);
	return announce_sites(late);
}

struct error *late_check_found(struct late *late)
{
	return search_check_found(&late->search);
}

void late_add_probes(const struct late *late, struct arena *arena, probe_list *probes)
{
	FOR_EACH(plan, &late->plans)
		FOR_EACH(probe, &(*plan)->plan->probes)
			if (!(*plan)->is_in_reserve)
				PUSH(arena, probes, *probe);
}

void late_free(struct late *late)
{
	if (!late)
		return;
	FOR_EACH(sighting, &late->sightings)
		arena_free(&sighting->arena);
	FOR_EACH(plan, &late->plans)
		late_plan_free(*plan);
	error_free(late->error);
	search_free(&late->search);
	arena_free(&late->arena);
	free(late);
}
