#include "record/late/growth.h"

#include "probe/plan/gap_notes.h"
#include "record/engine/signals.h"
#include "record/engine/targets.h"
#include "record/late/tools.h"

/* Each keeps its files open, and on the kernel engine has buffers, and events that take time to remove. */
enum { MOST_PLANS = 256 };

static struct session *session_of(const struct late *late)
{
	return late->engine ? late->engine->session : NULL;
}

static PRINTF(2, 3) void note_and_record(struct late *late, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	BUF_FORMAT_ARGUMENTS(&text, format);
	if (session_of(late))
		session_note(session_of(late), "%s", buf_string(&text));
	else
		note(late->notes, "%s", buf_string(&text));
}

static bool is_at(const char *path, const struct seen_file *file)
{
	struct stat status;
	return stat(path, &status) == 0 && status.st_dev == file->version.id.device &&
	       status.st_ino == file->version.id.inode;
}

void late_note_source(const struct late *late, const struct find *find, const struct notes *notes)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct command_options *command = &late->planning.options->command;
	const char *name = sought_name(find->sought), *path = find->file->path;
	bool is_the_program = command->argv ? is_at(command->path, find->file) : find->file->is_subject;
	if (is_the_program || sought_is_in_named_file(find->sought))
		return;
	if (command->argv && is_at(loader_interpreter(&arena, command->path), find->file))
		note_about(notes, NOTE_FOR_USER, name, ": found in %s, the interpreter of %s", path, command->argv[0]);
	else
		note_about(notes, NOTE_FOR_USER, name, ": found in %s", path);
}

struct purpose late_purpose_of(const struct late *late, const struct probe *probe)
{
	const struct purpose *purpose = map_find(&late->purposes, POINTER_KEY(probe));
	return purpose ? *purpose : (struct purpose){ 0 };
}

void late_enter_plan(struct late *late, const struct plan *plan, const find_list *finds, struct late_plan *made)
{
	FOR_EACH(probe, &plan->probes) {
		const struct find *find = find_of_probe(finds, *probe);
		*MAP_ENTER(&late->arena, &late->purposes, POINTER_KEY(*probe), struct purpose) =
			(struct purpose){ find, made };
		if (!find)
			continue;
		find->file->is_probed = true;
		find->sought->is_probed |= !find->is_in_reserve || find->sought->within;
		find->sought->scope_number = (*probe)->number;
	}
	struct earlier_plans *earlier = &late->planning.earlier;
	earlier->probe_count += plan->probes.count;
	earlier->last_id = plan->last_id;
	earlier->infos = plan->infos;
	earlier->span_edges = plan->span_edges;
}

void late_tell_presence(struct late *late, const struct plan *plan, enum timing timing)
{
	FOR_EACH(probe, &plan->probes) {
		struct probed_file *file =
			session_of(late) ? presence_file(&session_of(late)->presence, (*probe)->image) : NULL;
		if (file) {
			file->was_mapped |= timing != BEFORE_START;
			file->has_problem |= timing == AFTER_IT_RAN;
			file->may_be_rebuilt |= late_purpose_of(late, *probe).find != NULL;
		}
	}
}

void late_reveal(struct late *late, struct late_plan *plan)
{
	plan->is_in_reserve = false;
	FOR_EACH(find, &plan->finds)
		find->sought->is_probed = true;
	late_plan_say_notes(plan, late->notes, session_of(late));
}

static number_list family_of(const struct late *late, struct arena *arena)
{
	const struct run_options *options = late->planning.options;
	number_list pids = { 0 };
	if (!late->has_output)
		pids = run_targets(arena, options);
	const struct process *process = options->is_system_wide ? NULL : session_of(late)->processes.by_pid;
	for (; process; process = process->hh.next)
		if (!number_list_has(&pids, (uint64_t)process->pid))
			PUSH(arena, &pids, (uint64_t)process->pid);
	holder_add_traced(&late->holder, arena, &pids);
	return pids;
}

static struct error *extend_engine(struct late *late, struct late_plan *plan)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct engine *engine = late->engine;
	number_list family = family_of(late, &arena);
	TRY(watchpoints_check_room(engine, plan->plan));
	TRY(engine->extend(engine, &plan->coverage, &family));
	watchpoints_add(engine, plan->plan);
	coverage_note_gaps(&plan->coverage);
	session_add_plan(engine->session, plan->plan);
	for (size_t i = engine->infos.count; i < plan->plan->infos.count; i++)
		PUSH(&engine->plan->images->arena, &engine->infos, plan->plan->infos.items[i]);
	return NULL;
}

static void note_finds(struct late *late, struct late_plan *plan, enum timing timing)
{
	FOR_EACH(find, &plan->finds) {
		late_note_source(late, find, &plan->notes);
		if (timing == AFTER_IT_RAN)
			note_about(&plan->notes, NOTE_FOR_RECORDING, sought_name(find->sought),
			           ": the first hits in %s may be missing, as it was running before it was probed: %s",
			           find->file->path, late_why_not_held(late));
	}
}

const char *late_why_not_held(const struct late *late)
{
	return late->why_not_held ? late->why_not_held : "the loader did not announce it; name the file with -x";
}

static struct error *add_plan(struct late *late, const struct loaded_process *process, const find_list *finds,
                              enum timing timing)
{
	if (late->plans.count == MOST_PLANS)
		return error_hint(error_new("a run can gain probes %d times, and has done so", MOST_PLANS),
		                  "record fewer programs at once, or name the files with -x");
	if (late->engine) /* it adds a site for each writer of a variable */
		late->planning.earlier.infos = late->engine->infos;
	struct late_plan *plan;
	struct error *error = late_plan_make(&late->planning, process, finds, &plan);
	if (!error && late->engine)
		error = extend_engine(late, plan);
	if (error) {
		late_plan_free(plan);
		return error;
	}
	plan->is_in_reserve = finds->items[0].is_in_reserve;
	PUSH(&late->arena, &late->plans, plan);
	late_enter_plan(late, plan->plan, &plan->finds, plan);
	late_tell_presence(late, plan->plan, timing);
	note_finds(late, plan, timing);
	if (!plan->is_in_reserve)
		late_reveal(late, plan);
	return NULL;
}

void late_give_up(struct late *late, const struct find *find, struct error *error)
{
	struct sought *sought = find->sought;
	if (!find->is_in_reserve)
		note_and_record(late, "%s is not probed in %s: %s%s%s", sought_name(sought), find->file->path,
		                error->message, error->hint ? "; " : "", error->hint ? error->hint : "");
	bool says_more = !sought->failure || (!find->is_in_reserve && !find->file->is_tool);
	error_free(says_more ? sought->failure : error);
	if (says_more)
		sought->failure = error_prefix(error, "in %s", find->file->path);
}

/* One plan for all is cheapest. If that fails, each half has its own, so that a mistake in one spec costs no other. */
static struct error *add_plans(struct late *late, const struct loaded_process *process, const find_list *finds,
                               enum timing timing)
{
	struct error *error = finds->count ? add_plan(late, process, finds, timing) : NULL;
	if (!error)
		return NULL;
	if (signals_received().count || signals_received().time_is_up) {
		error_free(error);
		return timing == BEFORE_START ? signals_check_stop() : NULL;
	}
	if (timing == BEFORE_START && process->is_subject && !finds->items[0].is_in_reserve)
		return error;
	if (finds->count == 1) {
		late_give_up(late, &finds->items[0], error);
		return NULL;
	}
	error_free(error);
	size_t half = finds->count / 2;
	TRY(add_plans(late, process, &(find_list){ .items = finds->items, .count = half }, timing));
	return add_plans(late, process, &(find_list){ .items = finds->items + half, .count = finds->count - half },
	                 timing);
}

bool late_refuse_valgrind(struct late *late, const struct loaded_process *process, const find_list *finds)
{
	bool is_under_valgrind = false;
	FOR_EACH(file, &process->files)
		is_under_valgrind |= file_is_valgrind(file->line.path);
	for (size_t i = 0; is_under_valgrind && i < finds->count; i++)
		late_give_up(late, &finds->items[i],
		             error_hint(error_new("it runs under Valgrind, where a probe would kill it"),
		                        "run it without Valgrind"));
	return is_under_valgrind;
}

static void note_unsearched(struct late *late, size_t first)
{
	for (size_t i = first; late->search.sought.count && i < late->search.files.count; i++)
		if (late->search.files.items[i]->why_not_searched)
			note_and_record(late, "a program of the run is not searched: %s",
			                late->search.files.items[i]->why_not_searched);
}

struct error *late_take(struct late *late, const struct loaded_process *process, enum timing timing)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t files_known = late->search.files.count;
	find_list finds = search_look(&late->search, &arena, process), ordinary = { 0 };
	note_unsearched(late, files_known);
	if (late_refuse_valgrind(late, process, &finds))
		return NULL;
	FOR_EACH(find, &finds) {
		find_mark_tried(find);
		if (!find->is_in_reserve)
			PUSH(&arena, &ordinary, *find);
	}
	TRY(add_plans(late, process, &ordinary, timing));
	KEEP_IF(find, &finds, find->is_in_reserve && !find->sought->is_found);
	FOR_EACH(find, &finds)
		TRY(add_plans(late, process, &(find_list){ find, 1, 1 }, timing));
	return NULL;
}

static bool has_finds_only_in(const struct late_plan *plan, const struct image *image)
{
	FOR_EACH(find, &plan->finds)
		if (!same_text(find->file->path, image->path))
			return false;
	return image->set == &plan->images;
}

bool late_retire(void *context, const struct image *image)
{
	struct late *late = context;
	struct engine *engine = late->engine;
	FOR_EACH(each, &late->plans) {
		struct late_plan *plan = *each;
		if (late->why_not_held || plan->plan->watchpoints.count || !has_finds_only_in(plan, image))
			continue;
		struct error *error = engine->retire ? engine->retire(engine, &plan->coverage) : NULL;
		if (error) {
			note_error(late->notes, error);
			return false;
		}
		/* It may have hidden sites in libraries too. */
		FOR_EACH(file, &engine->session->presence.files)
			file->is_retired |= file->image->set == &plan->images;
		plan->finds.items[0].file->is_overwritten = true;
		return true;
	}
	return false;
}
