/* probectl report: counts, shares and histograms from a recording. */
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/replay.h"
#include "cli/options/output_options.h"
#include "cli/terminal/diagnostics.h"

static struct error *take_option(const struct command_line *line, const struct given_option *option,
                                 struct output_options *output)
{
	if (option->row->key == OPTION_FORMAT)
		return output_format_parse(option->value, &output->format);
	if (!is_output_option(option))
		return NULL;
	if (option->value && command_line_find(line, option->row->key) != option)
		return error_usage("--%s is given twice", option->row->name);
	return output_take_option(output, option);
}

static struct error *take_options(const struct command_line *line, struct output_options *output)
{
	FOR_EACH(option, &line->options)
		TRY(take_option(line, option, output));
	if (!line->operands.count)
		return error_usage("report needs a recording, or - for standard input");
	size_t dashes = 0;
	FOR_EACH(operand, &line->operands)
		dashes += same_text(*operand, "-");
	if (dashes > 1)
		return error_usage("standard input can be read only once");
	output->summary = !output->hist;
	return output_options_finish(output, NULL);
}

static struct error *report(const struct command_line *line)
{
	struct output_options output = { .fd = STDOUT_FILENO, .name = "standard output" };
	struct error *error = take_options(line, &output);
	return error ? command_line_error(line, error) : replay(line, output);
}

static int run_command(const struct command_line *line)
{
	return diagnostics_finish(report(line));
}

static const struct option_row options[] = {
	{ "time", OPTION_TIME, "STYLE", COMPLETE_CHOICE, .choices = time_styles,
	  .help = "wall gives each interval the clock's time" },
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = text_or_json, .help = "the default is text" },
	{ 0 },
};

static const struct help_term keys[] = {
	{ "probe", "the spec's NAME, else its PLACE" },
	{ "comm, pid, tid", "the thread's name, its process and its id" },
	{ "func, symbol, dso", "the function and the file of the probe, or those that a sample fell in" },
	{ "caller, stack", "the calling function, and all of them; a recording needs -g for these" },
	{ "cpu, host", "where it ran" },
	{ "why", "with --unfinished: why it never ended" },
	{ "line", "their source file and line, as parse.c:12" },
	{ "duration", "of a call or a span; --sort groups it between 1, 2, 5, 10, 20... ns" },
	{ "retval", "a call's result" },
	{ "NAME, v.next, a[2]", "a recorded value, or a part of one" },
	{ "args.NAME", "an argument, even if a key above has its name" },
	{ "$NAME", "the key above of that name, even if an argument has it" },
	{ 0 },
};

const struct subcommand report_command = {
	.name = "report",
	.summary = "count a recording's hits, or draw a histogram",
	.usage = "[OPTION]... RECORDING...",
	.description =
		"Count the hits of JSON recordings, of any hosts, as one. RECORDING may be - for standard input.",
	.terms_title = "Keys",
	.terms = keys,
	.examples = "probectl record -e 'parse()' -o run.jsonl ./server\n"
		    "probectl report --sort comm,retval run.jsonl\n"
		    "probectl report --hist duration run.jsonl\n"
		    "probectl report --sort host --stats duration --if 'retval < 0' *.jsonl",
	.options = { table_options, replay_options, options },
	.operand_completion = COMPLETE_FILE,
	.run = run_command,
};
