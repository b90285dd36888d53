/* probectl vars */
#include "base/json_writer.h"
#include "base/notebook.h"
#include "cli/commands/commands.h"
#include "cli/commands/inspection.h"
#include "cli/terminal/diagnostics.h"
#include "probe/inspect/variables.h"
#include "record/engines.h"

static const char *declaration_of(struct arena *arena, const struct listed_variable *variable)
{
	return variable->type ? type_declare(arena, variable->type, variable->name) : variable->name;
}

static const char *whereabouts(struct arena *arena, const struct listed_variable *variable)
{
	if (!variable->engines.count)
		return arena_printf(arena, "<%s>", variable->note);
	if (variable->needs_other_engine)
		return arena_printf(arena, "%s  (only with --engine %s)", variable->location,
		                    names_joined(arena, &variable->engines, SIZE_MAX));
	return variable->note ? arena_printf(arena, "%s  (a part is %s)", variable->location, variable->note)
	                      : variable->location;
}

static void print_site(const struct listed_site *site)
{
	const struct site_info *info = site->info;
	AUTO_BUF struct buf line = { 0 };
	buf_text(&line, info->func);
	if (info->file)
		buf_printf(&line, "  %s:%u", base_name(info->file), info->line);
	if (info->address)
		buf_printf(&line, "  0x%" PRIx64, info->address);
	if (info->inlined)
		buf_printf(&line, "  [inlined in %s]", site->routine);
	result_line("%s", buf_string(&line));
}

static void print_text(struct arena *arena, const struct listed_site *site)
{
	enum { WIDEST = 48 };
	size_t width = 0;
	print_site(site);
	FOR_EACH(variable, &site->variables)
		width = MAX(width, MIN(strlen(declaration_of(arena, variable)), WIDEST));
	FOR_EACH(variable, &site->variables)
		result_line("    %-*s  %s", (int)width, declaration_of(arena, variable), whereabouts(arena, variable));
	if (!site->variables.count)
		result_line("    (no variables)");
}

static void add_json_variable(const struct listed_variable *variable, struct buf *out)
{
	static const char *const roles[] = { [ROLE_PARAMETER] = "parameter",
		                             [ROLE_LOCAL] = "local",
		                             [ROLE_RESULT] = "result",
		                             [ROLE_GLOBAL] = "global" };
	json_open_object(out, NULL);
	json_put_string(out, "name", variable->name);
	json_put_string(out, "kind", roles[variable->role]);
	json_put_string(out, "type", variable->type ? variable->type->name : NULL);
	json_put_string(out, "location", variable->location);
	json_open_array(out, "engines");
	FOR_EACH(engine, &variable->engines)
		json_put_string(out, NULL, *engine);
	json_close_array(out);
	json_put_string(out, "note", variable->note);
	json_close_object(out);
}

static void print_json(const struct listed_site *site)
{
	AUTO_BUF struct buf out = { 0 };
	json_open_object(&out, NULL);
	json_put_string(&out, "func", site->info->func);
	json_put_string(&out, "file", site->info->file);
	json_put_unsigned_if(&out, "line", site->info->line != 0, site->info->line);
	json_put_address(&out, "address", site->info->address);
	json_put_string(&out, "inlined_in", site->info->inlined ? site->routine : NULL);
	json_open_array(&out, "variables");
	FOR_EACH(variable, &site->variables)
		add_json_variable(variable, &out);
	json_close_array(&out);
	json_close_object(&out);
	result_json(&out);
}

static void print_new_names(struct arena *arena, const struct listed_site *site, struct map *printed)
{
	FOR_EACH(variable, &site->variables)
		if (variable->engines.count && map_add(arena, printed, TEXT_KEY(variable->name)))
			result_line("%s", variable->name);
}

static struct error *list_variables(struct inspection *inspection)
{
	struct planner *planner = &inspection->invocation.planner;
	struct variable_query query = { .filter = inspection->filter, .with_globals = inspection->with_externs };
	query.engines = engines_abilities(&planner->arena);
	TRY(spec_parse(&planner->arena, inspection->operand, &query.spec));
	query.spec = spec_settled(&planner->arena, query.spec);
	const struct place *place = &query.spec->place;
	if (query.spec->args.count || query.spec->condition)
		return error_hint(error_usage("vars takes a place alone, without arguments or a condition"),
		                  "ask for '%s', and pick variables with --filter", place->text);
	if (planner->options.takes_next_line)
		query.spec =
			place_take_next_line(&planner->arena, query.spec, &(image_list){ &inspection->image, 1, 1 },
		                             planner->options.skips_inlined);
	listed_sites sites;
	struct error *error = inspect_variables(planner, inspection->image, &query, &sites);
	if (error)
		return error_at(error, query.spec->text, place->span);
	struct map printed = { 0 };
	FOR_EACH(site, &sites) {
		if (inspection->format == AS_JSON)
			print_json(site);
		else if (inspection->format == AS_NAMES)
			print_new_names(&planner->arena, site, &printed);
		else
			print_text(&planner->arena, site);
	}
	return NULL;
}

static int run_command(const struct command_line *line)
{
	static const struct inspector inspector = { .operand = "PLACE", .needs_operand = true, .run = list_variables };
	return inspector_main(&inspector, line);
}

static const struct option_row options[] = {
	{ "externs", OPTION_EXTERNS, .help = "add the globals that the site's source file defines" },
	{ "filter", OPTION_FILTER, "RULE", .help = "keep only the names that pass, as in 'len* | size'" },
	{ "next-line", OPTION_NEXT_LINE,
	  .help = "for a line without code, take the next in its function that has some" },
	{ "no-inlines", OPTION_NO_INLINES, .help = "leave inlined copies out" },
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = text_json_or_names,
	  .help = "json is one object for each site, and names prints each readable name once" },
	{ 0 },
};

const struct subcommand vars_command = {
	.name = "vars",
	.summary = "show the variables at a place, and where they live",
	.usage = "[TARGET] [OPTION]... PLACE",
	.description = "Show the variables at each site of PLACE, that is, in each copy of its code: their types, and "
		       "where each lives or why it cannot be read. [...] is the memory at an address.",
	.examples = "probectl vars -x ./isprime isprime\n"
		    "probectl vars -x ./isprime --externs isprime.c:12",
	.options = { options, target_options, process_option, search_options, quiet_option },
	.operand_completion = COMPLETE_SPEC,
	.run = run_command,
};
