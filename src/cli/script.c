/* probectl script: prints a recording again. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/diagnostics.h"
#include "cli/options.h"
#include "cli/replay.h"

static const char help[] = "Usage: probectl script [--format F] [-o FILE] RECORDING\n"
			   "Print a recording as the live run would have. RECORDING may be - for standard input.\n"
			   "\n"
			   "      --format F     text, json, perfetto or folded; text unless FILE ends in .jsonl\n"
			   "  -o, --output FILE  write to FILE, not to standard output\n"
			   "  -h, --help         show this help\n"
			   "\n"
			   "Examples:\n"
			   "  probectl record -e 'parse()' -o run.jsonl ./server\n"
			   "  probectl script run.jsonl\n"
			   "  probectl script --format perfetto -o trace.json run.jsonl\n";

struct arguments {
	const char *recording, *output;
	enum output_format format;
	bool help;
};

static struct error *parse_arguments(int argc, char **argv, struct arguments *arguments)
{
	static const struct option options[] = { { "format", required_argument, NULL, 'F' },
		                                 { "output", required_argument, NULL, 'o' },
		                                 { "help", no_argument, NULL, 'h' },
		                                 { 0 } };
	const char *format = NULL;
	options_restart();
	for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
		if (option == 'F')
			format = optarg;
		else if (option == 'o')
			arguments->output = same_text(optarg, "-") ? NULL : optarg;
		else if (option == 'h')
			arguments->help = true;
		else
			return option_error("script", option, argv);
	}
	if (argc - optind != 1 && !arguments->help)
		return usage_error("script", error_usage("script needs one recording, or - for standard input"));
	if (!arguments->help)
		arguments->recording = argv[optind];
	if (!format)
		format = arguments->output && ends_with(arguments->output, ".jsonl") ? "json" : "text";
	return output_format_parse(format, &arguments->format);
}

/* Opening the output empties it, so a slip in the recording's name must show first. */
static struct error *open_output(const struct arguments *arguments, int *fd)
{
	struct stat input, output;
	if (same_text(arguments->recording, "-") ? fstat(STDIN_FILENO, &input) : stat(arguments->recording, &input))
		return error_errno(errno, "cannot open %s", arguments->recording);
	if (stat(arguments->output, &output) == 0 && S_ISREG(output.st_mode) && output.st_dev == input.st_dev &&
	    output.st_ino == input.st_ino)
		return error_hint(error_usage("%s is the recording itself", arguments->output), "give -o another name");
	*fd = open(arguments->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return *fd < 0 ? error_errno(errno, "cannot create %s", arguments->output) : NULL;
}

static struct error *script(int argc, char **argv)
{
	struct arguments arguments = { .recording = "-" };
	TRY(parse_arguments(argc, argv, &arguments));
	if (arguments.help) {
		fputs(help, stdout);
		return NULL;
	}
	struct output_options options = { .format = arguments.format, .fd = STDOUT_FILENO, .name = "standard output" };
	if (!arguments.output)
		return replay(arguments.recording, options);
	options.name = arguments.output;
	TRY(open_output(&arguments, &options.fd));
	struct error *error = replay(arguments.recording, options);
	if (close(options.fd) != 0 && !error)
		return error_errno(errno, "cannot write to %s", arguments.output);
	return error;
}

int command_script(int argc, char **argv)
{
	return diagnostics_finish(script(argc, argv));
}
