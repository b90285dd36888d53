/* probectl script: prints a recording again. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/replay.h"
#include "cli/options/output_options.h"
#include "cli/terminal/diagnostics.h"
#include "cli/terminal/output_file.h"

struct arguments {
	const char *recording, *output;
	enum output_format format;
};

static struct error *take_arguments(const struct command_line *line, struct arguments *arguments)
{
	if (line->operands.count != 1)
		return command_line_error(line, error_usage("script needs one recording, or - for standard input"));
	arguments->recording = line->operands.items[0];
	const char *output = command_line_value(line, 'o');
	arguments->output = same_text(output, "-") ? NULL : output;
	const char *format = command_line_value(line, OPTION_FORMAT);
	if (!format)
		format = arguments->output && ends_with(arguments->output, ".jsonl") ? "json" : "text";
	return output_format_parse(format, &arguments->format);
}

static struct error *replay_to_file(const struct command_line *line, const struct arguments *arguments,
                                    struct output_options options, struct output_file *file)
{
	struct stat input;
	if (same_text(arguments->recording, "-") ? fstat(STDIN_FILENO, &input) : stat(arguments->recording, &input))
		return error_errno(errno, "cannot open %s", arguments->recording);
	TRY(output_file_open(file, arguments->output, &options));
	if (output_file_is(file, &input))
		return error_hint(error_usage("%s is the recording itself", arguments->output), "give -o another name");
	return replay(line, options);
}

static struct error *script(const struct command_line *line)
{
	struct arguments arguments = { .recording = "-" };
	TRY(take_arguments(line, &arguments));
	struct output_options options = { .format = arguments.format, .fd = STDOUT_FILENO, .name = "standard output" };
	FOR_EACH(option, &line->options)
		if (is_output_option(option))
			TRY(output_take_option(&options, option));
	TRY(output_options_finish(&options, arguments.output));
	if (!arguments.output)
		return replay(line, options);
	struct output_file file = { .fd = -1 };
	return output_file_close(&file, replay_to_file(line, &arguments, options, &file));
}

static int run_command(const struct command_line *line)
{
	return diagnostics_finish(script(line));
}

static const struct option_row script_options[] = {
	{ "output", 'o', "FILE", COMPLETE_FILE, .help = "write to FILE rather than to standard output" },
	{ "format", OPTION_FORMAT, "FORMAT", COMPLETE_CHOICE, .choices = output_formats,
	  .help = "the default is text, or json if the output file ends in .jsonl" },
	{ 0 },
};

const struct subcommand script_command = {
	.name = "script",
	.summary = "print a recording again",
	.usage = "[OPTION]... RECORDING",
	.description = "Print a JSON recording as the live run would have. It needs neither the program nor its debug "
		       "info. RECORDING may be - for standard input.",
	.examples = "probectl record -e 'parse()' -o run.jsonl ./server\n"
		    "probectl script run.jsonl\n"
		    "probectl script --if '$duration > 5ms' --time wall run.jsonl\n"
		    "probectl script --format html --sort path --stats duration -o run.html run.jsonl\n"
		    "probectl script --format perfetto -o trace.json run.jsonl",
	.options = { script_options, replay_options, format_options, table_options },
	.operand_completion = COMPLETE_FILE,
	.run = run_command,
};
