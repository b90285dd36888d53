/* probectl probe: perf probe's options, handed to the other commands as their own. */
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/perf_options.h"
#include "cli/terminal/diagnostics.h"

/* A command that the perf options stand for, while its line is put together. */
struct translation {
	struct arena *arena;
	const struct perf_options *options;
	struct command_line line;
};

static void give_flag(struct translation *to, int key, bool is_given)
{
	if (is_given)
		PUSH(to->arena, &to->line.options, { command_option(to->arena, to->line.command, key), NULL });
}

static void give_value(struct translation *to, int key, const char *value)
{
	if (value)
		PUSH(to->arena, &to->line.options, { command_option(to->arena, to->line.command, key), value });
}

static void give_operand(struct translation *to, const char *operand)
{
	if (operand)
		PUSH(to->arena, &to->line.operands, operand);
}

static void give_target(struct translation *to)
{
	const struct perf_options *options = to->options;
	give_value(to, 'x', options->program);
	give_value(to, 'm', options->module);
	/* perf scripts give -k beside -x or -m, where it has no bearing. */
	if (!options->program && !options->module)
		give_value(to, 'k', options->vmlinux);
	give_value(to, 's', options->source);
	give_flag(to, 'q', options->is_quiet);
}

static int run(const struct translation *to)
{
	if (to->options->is_verbose)
		diagnostics_say("running probectl %s", command_line_text(to->arena, &to->line));
	return to->line.command->run(&to->line);
}

static int run_add(struct arena *arena, const struct perf_options *options)
{
	struct translation to = { arena, options, { .command = &add_command, .operands = options->specs } };
	give_target(&to);
	give_flag(&to, 'n', options->is_dry_run || options->action == 'D');
	give_flag(&to, 'f', options->force);
	give_flag(&to, OPTION_NEXT_LINE, options->takes_next_line);
	give_flag(&to, OPTION_NO_INLINES, options->skips_inlined);
	give_value(&to, OPTION_MAX_PROBES, options->max_probes);
	return run(&to);
}

static int run_del(struct arena *arena, const struct perf_options *options)
{
	struct translation to = { arena, options, { .command = &del_command, .operands = options->deletions } };
	give_flag(&to, 'n', options->is_dry_run);
	give_flag(&to, 'q', options->is_quiet);
	return run(&to);
}

static void translate_funcs(struct translation *to, const char *rule)
{
	to->line.command = &funcs_command;
	give_target(to);
	give_value(to, OPTION_FORMAT, "names");
	/* A plain glob is searched for, which is quicker than filtering every function. */
	if (rule && strpbrk(rule, "!&|() "))
		give_value(to, OPTION_FILTER, rule);
	else
		give_operand(to, rule);
}

static void translate_vars(struct translation *to, const char *place)
{
	to->line.command = &vars_command;
	give_target(to);
	give_flag(to, OPTION_EXTERNS, to->options->with_externs);
	give_flag(to, OPTION_NEXT_LINE, to->options->takes_next_line);
	give_flag(to, OPTION_NO_INLINES, to->options->skips_inlined);
	give_value(to, OPTION_FILTER, to->options->filter);
	give_operand(to, place);
}

static int run_query(struct arena *arena, const struct perf_options *options, const char *subject)
{
	struct translation to = { .arena = arena, .options = options };
	if (options->action == 'F') {
		translate_funcs(&to, subject ? subject : options->filter);
	} else if (options->action == 'V') {
		translate_vars(&to, subject);
	} else if (options->action == 'L') {
		to.line.command = &lines_command;
		give_target(&to);
		give_operand(&to, subject);
	} else {
		to.line.command = &list_command;
		give_operand(&to, subject);
	}
	return run(&to);
}

static int run_queries(struct arena *arena, const struct perf_options *options)
{
	int status = options->subjects.count ? 0 : run_query(arena, options, NULL);
	FOR_EACH(subject, &options->subjects)
		status = status ? status : run_query(arena, options, *subject);
	return status;
}

static int run_command(const struct command_line *line)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct perf_options options;
	struct error *error = perf_options_read(&arena, line, &options);
	if (error)
		return diagnostics_finish(command_line_error(line, error));
	if (options.action && options.action != 'D')
		return run_queries(&arena, &options);
	int status = options.deletions.count ? run_del(&arena, &options) : 0;
	return status || !options.specs.count ? status : run_add(&arena, &options);
}

const struct subcommand probe_command = {
	.name = "probe",
	.summary = "take perf probe's options",
	.usage = "[OPTION]... [/PATH] [PLACE [ARG]...]",
	.description = "Take perf probe's options, and run the commands that they stand for. "
		       "--demangle, --demangle-kernel and --no-demangle-kernel are accepted, and change nothing.",
	.examples = "probectl probe -x ./isprime isprime a",
	.options = { perf_probe_options, quiet_option },
	.operand_completion = COMPLETE_SPEC,
	.run = run_command,
};
