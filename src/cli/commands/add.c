/* probectl add */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/terminal/diagnostics.h"
#include "tracefs/lower/abilities.h"
#include "tracefs/persistent/changes.h"

/* The one target applies to every spec, wherever it stands on the line. */
static struct error *take_requests(struct invocation *invocation, const struct command_line *line)
{
	FOR_EACH(option, &line->options)
		TRY(invocation_take_option(invocation, option));
	if (!line->operands.count && !command_line_find(line, 'c'))
		return command_line_error(line, error_usage("add needs a spec, or -c FILE"));
	invocation_add_configs(invocation, line);
	FOR_EACH(spec, &line->operands)
		TRY(invocation_add_spec(invocation, *spec));
	if (invocation->unused_target)
		note(&terminal_notes, "%s applies to nothing: every spec in the file is under a section",
		     invocation->unused_target);
	return NULL;
}

static struct error *print_lines(struct arena *arena, const persistent_event_list *events)
{
	string_list lines = { 0 };
	FOR_EACH(event, events) {
		const char *line;
		TRY(definition_line(arena, &event->definition, &line));
		PUSH(arena, &lines, line);
		if (event->definition.image->kind == IMAGE_PROGRAM &&
		    event->definition.path != event->definition.image->path)
			note(&terminal_notes,
			     "a tracefs line cannot hold the path %s, so it is given as an open descriptor",
			     event->definition.image->path);
	}
	FOR_EACH(line, &lines)
		result_line("%s", *line);
	return NULL;
}

static void print_addition(const struct addition *addition)
{
	static const char *const verbs[] = { [OUTCOME_ADDED] = "added",
		                             [OUTCOME_UNCHANGED] = "unchanged",
		                             [OUTCOME_RENEWED] = "renewed",
		                             [OUTCOME_REPLACED] = "replaced" };
	const struct registered *probe = &addition->probe;
	const char *target = probe->target.name ? probe->target.name : "the kernel";
	if (!probe->events.count)
		result_line("%s %s:%s, with no event (%s, in %s)", verbs[addition->outcome], probe->group, probe->name,
		            probe->spec, target);
	AUTO_BUF struct buf all = { 0 };
	FOR_EACH(event, &probe->events) {
		result_line("%s %s:%s (%s, in %s)", verbs[addition->outcome], event->group, event->name, probe->spec,
		            target);
		buf_printf(&all, "%s%s:%s", all.length ? "," : "", event->group, event->name);
	}
	if (probe->events.count > 1 && addition->outcome != OUTCOME_UNCHANGED)
		result_line("perf takes them all with: -e %s", buf_string(&all));
}

static struct error *add(const struct command_line *line)
{
	AUTO_INVOCATION struct invocation invocation;
	bool is_dry_run = command_line_find(line, 'n');
	bool force = command_line_find(line, 'f');
	struct planner *planner = &invocation.planner;
	invocation_init(&invocation);
	invocation.images.is_only_read = is_dry_run;
	TRY(take_requests(&invocation, line));
	planner->options.only_warns_of_size = is_dry_run && planner->options.max_sites == DEFAULT_MAX_SITES;
	planner->options.keeps_addresses = true;
	requests_drop_repeats(&invocation.requests);
	planner_locate(planner, &invocation.requests, NULL);
	const struct plan *plan;
	TRY(invocation_finish_plan(&invocation, &persistent_abilities, &plan));
	persistent_event_list events = plan_persistent_events(&planner->arena, plan);
	addition_list additions = { 0 };
	TRY(additions_of(&planner->arena, plan, &events, &additions));
	if (is_dry_run)
		return print_lines(&planner->arena, &events);
	CLEANUP(registry_close) struct registry registry;
	TRY(registry_open(&registry, true, &terminal_notes));
	TRY(registry_add(&registry, plan, &additions, force));
	registry_unlock(&registry);
	FOR_EACH(addition, &additions)
		print_addition(addition);
	return NULL;
}

static int run_command(const struct command_line *line)
{
	return diagnostics_finish(add(line));
}

static const struct option_row options[] = {
	{ "dry-run", 'n', .help = "print the tracefs lines, and add nothing; needs no privilege" },
	{ "force", 'f', .help = "replace another spec of the same name" },
	{ 0 },
};

const struct subcommand add_command = {
	.name = "add",
	.summary = "define persistent probes, as tracefs events",
	.usage = "[TARGET] [OPTION]... [SPEC]...",
	.description = "Define persistent probes: tracefs events that stay until they are removed, and that perf and "
		       "trace-cmd can record too. If one spec fails, none is added. "
		       "Without a target, the specs are for the running kernel.",
	.examples = "probectl add -x ./isprime 'isprime a'",
	.options = { options, plan_options, target_options, search_options, quiet_option },
	.operand_completion = COMPLETE_SPEC,
	.run = run_command,
};
