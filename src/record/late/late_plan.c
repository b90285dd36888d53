#include "record/late/late_plan.h"

#include "image/dynamic.h"
#include "image/loader/libraries.h"
#include "probe/scopes.h"

static void keep_note(void *context, const char *text)
{
	struct late_plan *plan = context;
	PUSH(&plan->notebook.arena, &plan->unsaid, arena_strdup(&plan->notebook.arena, text));
}

struct request find_request(const struct find *find)
{
	struct request request = *find->sought->request;
	request.target = (struct target_name){ TARGET_FILE, find->file->path };
	return request;
}

static void add_image(struct image_set *set, image_list *images, struct image *image)
{
	FOR_EACH(known, images)
		if (*known == image || same_text((*known)->name, image->name))
			return;
	PUSH(&set->arena, images, image);
}

/* The program comes first. At its exec it has no libraries yet, so those that it will be given are added. */
static image_list open_files(struct image_set *set, const struct loaded_process *process)
{
	image_list images = { 0 };
	for (int is_library = 0; is_library <= 1; is_library++) {
		FOR_EACH(file, &process->files) {
			struct image *image = code_file_open(file, process->pid, set);
			if (image && image_is_program(image) != is_library)
				PUSH(&set->arena, &images, image);
		}
	}
	bool has_only_its_loader = images.count == 2 && image_is_program(images.items[0]) && !*images.items[0]->root;
	image_list foreseen = has_only_its_loader ? libraries_of_program(images.items[0]) : (image_list){ 0 };
	FOR_EACH(image, &foreseen)
		add_image(set, &images, *image);
	return images;
}

/* The planner would take whatever has that path now. */
static struct error *image_of(const image_list *images, const struct seen_file *file, struct image **image)
{
	FOR_EACH(each, images) {
		*image = *each;
		if (same_text((*image)->path, file->path))
			return NULL;
	}
	return error_hint(error_new("%s was replaced or deleted before it could be probed", file->path),
	                  "record again");
}

static void use_earlier_scopes(struct planner *planner, const struct sought *sought)
{
	FOR_EACH(scope, &sought->scopes)
		if ((*scope)->is_probed)
			*MAP_ENTER(&planner->arena, &planner->scope_of_term, POINTER_KEY((*scope)->within), size_t) =
				(*scope)->scope_number;
}

static struct error *locate(struct late_plan *plan, const image_list *loaded)
{
	struct planner *planner = &plan->planner;
	request_list *requests = ARENA_NEW(&planner->arena, request_list);
	FOR_EACH(find, &plan->finds) {
		struct image *image = NULL;
		TRY(image_of(loaded, find->file, &image));
		if (find->sought->within) {
			planner->scopes.count = 0; /* or it could be another spec's, which has another number */
			TRY(planner_add_scope_in(planner, find->sought->request, find->sought->within, image));
		} else {
			use_earlier_scopes(planner, find->sought);
			PUSH(&planner->arena, requests, find_request(find));
		}
	}
	planner_locate(planner, requests, loaded);
	return NULL;
}

const struct find *find_of_probe(const find_list *finds, const struct probe *probe)
{
	const struct spec *spec = probe->request->spec;
	FOR_EACH(find, finds)
		if (find->sought->request->spec->text == spec->text &&
		    find->sought->place->span.start == spec->place.span.start &&
		    same_text(find->file->path, probe->image->path))
			return find;
	return NULL;
}

/* A condition asks for a scope by one number, in whichever file the call is. */
static void share_scope_numbers(struct late_plan *plan)
{
	FOR_EACH(located, &plan->planner.located) {
		struct probe *probe = &(*located)->probe;
		const struct find *find = probe->is_scope ? find_of_probe(&plan->finds, probe) : NULL;
		if (find && find->sought->is_probed)
			probe->number = find->sought->scope_number;
		else if (find)
			probe->number =
				*(size_t *)map_find(&plan->planner.scope_of_term, POINTER_KEY(find->sought->within));
	}
}

struct error *late_plan_make(const struct planning *planning, const struct loaded_process *process,
                             const find_list *finds, struct late_plan **result)
{
	struct late_plan *plan = *result = xalloc(sizeof(*plan));
	plan->notes = (struct notes){ .say = keep_note, .context = plan, .book = &plan->notebook };
	plan->images = search_new_images(planning->search);
	image_list loaded = open_files(&plan->images, process);
	plan->images.notes = &plan->notes;
	struct planner *planner = &plan->planner;
	*planner = planner_of(&plan->images);
	planner->options = planning->first->options;
	planner->find_events = planning->first->find_events;
	planner->is_for_recording = true;
	planner->earlier = planning->earlier;
	FOR_EACH(find, finds)
		PUSH(&planner->arena, &plan->finds, *find);
	TRY(locate(plan, &loaded));
	TRY(planner_finish(planner, planning->abilities, &plan->plan));
	share_scope_numbers(plan);
	plan->coverage = coverage_of(&planner->arena, plan->plan);
	const struct engine_type *type = planning->type;
	return type->foresee_harm && !planning->is_dry_run ? type->foresee_harm(planning->options, planner) : NULL;
}

void late_plan_say_notes(struct late_plan *plan, const struct notes *notes, struct session *session)
{
	notes_say_waiting(&plan->notes);
	FOR_EACH(text, &plan->unsaid)
		note(notes, "%s", *text);
	plan->unsaid.count = 0;
	const string_list *recorded = &plan->notebook.for_recording;
	for (; session && plan->notes_recorded < recorded->count; plan->notes_recorded++)
		if (!string_list_has(&session->recorded_notes, recorded->items[plan->notes_recorded]))
			PUSH(&session->arena, &session->recorded_notes, recorded->items[plan->notes_recorded]);
}

void late_plan_free(struct late_plan *plan)
{
	planner_free(&plan->planner);
	image_set_free(&plan->images);
	arena_free(&plan->notebook.arena);
	free(plan);
}
