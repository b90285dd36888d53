#include "record/late/watching.h"

#include "record/late/growth.h"
#include "record/presence/files.h"

enum { TIME_TO_BE_HELD_NS = 1000 * 1000 * 1000 };

static struct late *late_of(struct load_watcher *watcher)
{
	return CONTAINER_OF(watcher, struct late, watcher);
}

static void take_held_process(struct late *late, int32_t pid, const maps_lines *lines)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct loaded_process process = { .pid = pid, .files = code_files_of_process(&arena, pid, lines) };
	error_free(late_take(late, &process, WHILE_HELD));
}

static void on_hold(struct load_watcher *watcher, int32_t pid, const maps_lines *lines)
{
	struct late *late = late_of(watcher);
	presence_check_files(&late->engine->session->presence);
	take_held_process(late, pid, lines);
}

static bool has_unsighted_file(struct late *late, const struct process *process)
{
	bool has_new = false;
	FOR_EACH(mapping, &process->map)
		if (mapping->file)
			has_new |= map_add(&late->arena, &late->sighted_files, POINTER_KEY(mapping->file));
	return has_new;
}

/*
 * Even with a holder the mappings are followed, for code that a program maps by itself. A process that is traced gets
 * time to be held in the ordinary way first.
 */
static void on_mapping(struct load_watcher *watcher, const struct process *process)
{
	struct late *late = late_of(watcher);
	if (late->planning.options->is_system_wide)
		return; /* it may be anybody's */
	if (watchpoints_are_lacking(late->engine, process) && !holder_traces(&late->holder, process->pid) &&
	    !number_list_has(&late->unwatched, (uint64_t)process->pid))
		PUSH(&late->arena, &late->unwatched, (uint64_t)process->pid);
	if (!late->why_not_held && !has_unsighted_file(late, process))
		return;
	struct sighting sighting = { .pid = process->pid };
	if (holder_traces(&late->holder, process->pid))
		sighting.due_at = monotonic_ns() + TIME_TO_BE_HELD_NS;
	FOR_EACH(mapping, &process->map)
		if (mapping->file)
			PUSH(&sighting.arena, &sighting.lines,
			     { .mapping = *mapping, .inode = mapping->file->inode, .path = mapping->file->path });
	PUSH(&late->arena, &late->sightings, sighting);
}

void watching_announce_sites(struct late *late)
{
	if (late->has_output && !late->error)
		late->error = engine_announce_sites(late->engine);
}

/* It comes before each firing, which is where an engine is ready for a sink that blocks or fails. */
static bool hides(struct load_watcher *watcher, const struct site *site, const struct process *process)
{
	struct late *late = late_of(watcher);
	struct purpose purpose = late_purpose_of(late, site->probe);
	if ((purpose.find && find_is_hidden(purpose.find, process)) ||
	    (late->holder.pid && process->pid == late->holder.pid))
		return true;
	if (purpose.plan && purpose.plan->is_in_reserve && site_image(site) == site->probe->image)
		late_reveal(late, purpose.plan);
	watching_announce_sites(late);
	return late->error != NULL;
}

static void set_why_not_held(struct late *late, const char *cause)
{
	late->why_not_held = arena_printf(&late->arena, "%s; name the file with -x", cause);
}

void watching_start(struct late *late)
{
	struct engine *engine = late->engine;
	late->watcher = (struct load_watcher){ on_hold, on_mapping, hides, -1 };
	engine->watcher = &late->watcher;
	engine->session->presence.retire = late_retire;
	engine->session->presence.retirer = late;
	if (late->planning.type->holds_at_load)
		return;
	if (!late->needs_holding) {
		late->why_not_held = "the interpreter has every name, so nothing was held; add --late";
		return;
	}
	struct error *error = holder_start(&late->holder, engine->options, engine->command ? engine->command->pid : 0);
	if (error)
		set_why_not_held(late, error->message);
	error_free(error);
	late->watcher.wake_fd = late->holder.channel;
}

/* The new contents of a file that was overwritten must not start while the old probes are in. */
static struct error *serve_hold(struct late *late, int32_t pid, bool is_new_program)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct presence *presence = &late->engine->session->presence;
	presence_check_files(presence);
	if (presence->overwritten)
		return NULL;
	maps_lines lines;
	error_free(maps_read(&arena, pid, &lines));
	/* It may crash, and be waited for, before its first record is read. */
	exit_status_watch(&late->engine->session->processes.watched_exits, pid);
	take_held_process(late, pid, &lines);
	bool has_set;
	struct error *error = late->engine->watch(late->engine, pid, &lines, is_new_program, &has_set);
	holder_release(&late->holder);
	return error;
}

/* Feeding the session may add to the list. */
static struct error *watch_running_processes(struct late *late)
{
	while (late->unwatched.count) {
		AUTO_ARENA struct arena arena = { 0 };
		int32_t pid = (int32_t)late->unwatched.items[--late->unwatched.count];
		maps_lines lines = { 0 };
		bool has_set = false;
		error_free(maps_read(&arena, pid, &lines));
		if (lines.count)
			TRY(late->engine->watch(late->engine, pid, &lines, false, &has_set));
		if (has_set || !lines.count)
			session_note(
				late->engine->session,
				"a process ran a new file before it could be watched, so writes may be missing; use %s",
				late->needs_holding ? "--engine ptrace" : "--late");
	}
	return NULL;
}

/* It returns after one hold, so that the hits are read in between. */
static struct error *serve_holder(struct late *late)
{
	struct holder_message message;
	while (holder_receive(&late->holder, &message)) {
		if (message.event == HOLDER_HOLDS || message.event == HOLDER_HOLDS_AT_EXEC)
			return serve_hold(late, message.pid, message.event == HOLDER_HOLDS_AT_EXEC);
		set_why_not_held(late, message.text);
	}
	late->watcher.wake_fd = late->holder.channel;
	return late->holder.channel < 0 ? holder_stop(&late->holder) : NULL;
}

/* One that was held is passed over once a file of it has gone: without its program, a library would seem to win. */
static struct loaded_process process_of(const struct late *late, struct sighting *sighting)
{
	code_files files = code_files_of_process(&sighting->arena, sighting->pid, &sighting->lines);
	FOR_EACH(line, &sighting->lines)
		if (!late->why_not_held && line->inode && !code_files_have(&files, line))
			files.count = 0;
	return (struct loaded_process){ .pid = sighting->pid, .files = files };
}

struct error *watching_poll(struct late *late)
{
	TRY(serve_holder(late));
	uint64_t now = monotonic_ns();
	FOR_EACH(sighting, &late->sightings) {
		if (sighting->due_at <= now && holder_has_stopped(&late->holder, sighting->pid))
			sighting->due_at = now + TIME_TO_BE_HELD_NS;
		if (sighting->due_at > now || late->engine->session->presence.overwritten)
			continue;
		struct loaded_process process = process_of(late, sighting);
		error_free(late_take(late, &process, AFTER_IT_RAN));
		arena_free(&sighting->arena);
		sighting->pid = 0;
	}
	KEEP_IF(sighting, &late->sightings, sighting->pid);
	return watch_running_processes(late);
}

void watching_finish(struct late *late)
{
	FOR_EACH(sighting, &late->sightings) {
		if (sighting->due_at && proc_is_alive(sighting->pid))
			continue; /* it may have been waiting to be probed */
		struct loaded_process process = process_of(late, sighting);
		find_list finds = search_look(&late->search, &sighting->arena, &process);
		if (late_refuse_valgrind(late, &process, &finds))
			continue;
		FOR_EACH(find, &finds) {
			find_mark_tried(find);
			late_give_up(late, find,
			             error_new("the recording ended before its probes could be set: %s",
			                       late_why_not_held(late)));
		}
	}
}
