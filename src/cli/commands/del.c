/* probectl del */
#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/terminal/diagnostics.h"
#include "probe/places/target.h"
#include "tracefs/persistent/changes.h"
#include "tracefs/run_group.h"

static struct error *not_found(struct registry *registry, const char *glob)
{
	struct nearest nearest = { .wanted = strchr(glob, ':') ? strchr(glob, ':') + 1 : glob };
	struct error *error = error_new("no added probe matches '%s'", glob);
	FOR_EACH(event, &registry->defined)
		if (!starts_with(event->group, RUN_GROUP_PREFIX) &&
		    !registry_owner(registry, event->group, event->name) &&
		    event_name_matches(glob, event->group, event->name))
			return error_hint(error,
			                  "%s:%s is another tool's; to remove it all the same, name it with its group",
			                  event->group, event->name);
	FOR_EACH(probe, &registry->probes)
		nearest_offer(&nearest, probe->name);
	return error_hint(error, "%s'probectl list' shows them all", nearest_question(&registry->arena, &nearest));
}

static bool select_foreign(struct registry *registry, const char *glob, struct removal *removal)
{
	bool found = false;
	FOR_EACH(event, &registry->defined) {
		if (starts_with(event->group, RUN_GROUP_PREFIX) ||
		    registry_owner(registry, event->group, event->name) ||
		    !event_name_matches(glob, event->group, event->name))
			continue;
		found = true;
		bool is_known = false;
		FOR_EACH(known, &removal->foreign)
			is_known |= *known == event;
		if (!is_known)
			PUSH(&registry->arena, &removal->foreign, event);
	}
	return found;
}

/* A wildcard that matches nothing has done its job; a plain name that does is probably misspelt. */
static struct error *select_by_glob(struct registry *registry, const char *glob, struct removal *removal)
{
	bool found = strchr(glob, ':') && select_foreign(registry, glob, removal);
	FOR_EACH(probe, &registry->probes) {
		if (registered_matches(probe, glob)) {
			removal_add(registry, removal, probe);
			found = true;
		}
	}
	if (!found && !text_is_glob(glob))
		return not_found(registry, glob);
	if (!found)
		note_error(&terminal_notes, not_found(registry, glob));
	return NULL;
}

/* The target as the registry has it. The file may be gone by now, so it is not opened. */
static struct target_name stored_form(struct invocation *invocation, struct target_name target)
{
	struct arena *arena = &invocation->images.arena;
	image_list images = { 0 };
	if (target.kind == TARGET_DEFAULT || target.kind == TARGET_KERNEL)
		return (struct target_name){ TARGET_KERNEL, NULL };
	error_free(target_open(&invocation->images, target, NULL, &images));
	if (images.count)
		return target_of_image(images.items[0], target);
	if (strchr(target.name, '/'))
		target.name = arena_printf(arena, "%s/%s", file_real_path(arena, file_directory(arena, target.name)),
		                           base_name(target.name));
	return target;
}

static void select_by_specs(struct registry *registry, struct invocation *invocation, struct removal *removal)
{
	struct target_name target = { 0 };
	FOR_EACH(request, &invocation->requests) {
		if (request == invocation->requests.items || request[-1].target.name != request->target.name ||
		    request[-1].target.kind != request->target.kind)
			target = stored_form(invocation, request->target);
		const char *spec = registered_spec_text(&registry->arena, request->spec);
		bool found = false;
		FOR_EACH(probe, &registry->probes) {
			if (same_text(probe->spec, spec) && registered_has_target(probe, target)) {
				removal_add(registry, removal, probe);
				found = true;
			}
		}
		if (!found)
			note(&terminal_notes, "'%s' is not among the added probes", request->spec->text);
	}
}

static string_list names_in(struct registry *registry, const struct removal *removal)
{
	struct arena *arena = &registry->arena;
	string_list names = { 0 };
	FOR_EACH(probe, &removal->probes) {
		if (!(*probe)->events.count)
			PUSH(arena, &names, arena_printf(arena, "%s:%s", (*probe)->group, (*probe)->name));
		FOR_EACH(event, &(*probe)->events)
			PUSH(arena, &names, arena_printf(arena, "%s:%s", event->group, event->name));
	}
	FOR_EACH(event, &removal->foreign)
		PUSH(arena, &names, arena_printf(arena, "%s:%s (another tool's)", (*event)->group, (*event)->name));
	return names;
}

static struct error *remove_selected(struct invocation *invocation, const string_list *globs, bool is_dry_run)
{
	CLEANUP(registry_close) struct registry registry;
	struct removal removal = { 0 };
	TRY(registry_open(&registry, !is_dry_run, &terminal_notes));
	select_by_specs(&registry, invocation, &removal);
	FOR_EACH(glob, globs)
		TRY(select_by_glob(&registry, *glob, &removal));
	string_list names = names_in(&registry, &removal);
	struct error *error = is_dry_run || !names.count ? NULL : registry_remove(&registry, &removal);
	if (error)
		return error->next ? error : error_prefix(error, "nothing was removed");
	registry_unlock(&registry);
	FOR_EACH(name, &names)
		result_line("%s %s", is_dry_run ? "would remove" : "removed", *name);
	return NULL;
}

static struct error *del(const struct command_line *line)
{
	AUTO_INVOCATION struct invocation invocation;
	bool is_dry_run = command_line_find(line, 'n');
	bool has_config = command_line_find(line, 'c');
	invocation_init(&invocation);
	FOR_EACH(option, &line->options)
		TRY(invocation_take_option(&invocation, option));
	if (!line->operands.count && !has_config)
		return command_line_error(line, error_usage("del needs a name, a glob or -c FILE"));
	if (invocation.unused_target && !has_config)
		return error_hint(error_usage("%s applies only to the specs of -c", invocation.unused_target),
		                  "a group picks one file's probes, as in 'probe_isprime:*'");
	invocation_add_configs(&invocation, line);
	struct error *errors = invocation.config_errors;
	invocation.config_errors = NULL;
	return errors ? errors : remove_selected(&invocation, &line->operands, is_dry_run);
}

static int run_command(const struct command_line *line)
{
	return diagnostics_finish(del(line));
}

static const struct option_row options[] = {
	{ "config", 'c', "FILE", COMPLETE_FILE, .help = "remove the probes of a config file; - is standard input" },
	{ "dry-run", 'n', .help = "say what would be removed" },
	/* Of no use here, but accepted so that a script can give add and del the same options. */
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", COMPLETE_FILE, .is_hidden = true },
	{ "source", 's', "DIR", COMPLETE_FILE, .is_hidden = true },
	{ 0 },
};

const struct subcommand del_command = {
	.name = "del",
	.summary = "remove persistent probes",
	.usage = "[OPTION]... [GLOB]...",
	.description = "Remove persistent probes, each with all its events. If one cannot be removed, none is. "
		       "A GLOB without a group matches only probectl's own probes; GROUP:NAME can name another tool's. "
		       "A target applies only to the specs of -c that stand above the file's first section.",
	.examples = "probectl del isprime",
	.options = { options, target_options, quiet_option },
	.operand_completion = COMPLETE_ADDED_PROBE,
	.run = run_command,
};
