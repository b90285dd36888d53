/* probectl script: prints a recording again. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/diagnostics.h"
#include "output/output.h"
#include "output/recording.h"

#define SEE_HELP "'probectl script --help' shows the usage"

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

struct request {
	const char *recording, *output;
	enum output_format format;
	bool help;
};

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = { { "format", required_argument, NULL, 'F' },
		                                 { "output", required_argument, NULL, 'o' },
		                                 { "help", no_argument, NULL, 'h' },
		                                 { 0 } };
	const char *format = NULL;
	optind = 0;
	for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
		if (option == 'F')
			format = optarg;
		else if (option == 'o')
			request->output = same_text(optarg, "-") ? NULL : optarg;
		else if (option == 'h')
			request->help = true;
		else if (option == ':')
			return error_hint(error_usage("%s needs a value", argv[optind - 1]), SEE_HELP);
		else if (optopt && optopt != 'h')
			return error_hint(error_usage("unknown option '-%c'", optopt), SEE_HELP);
		else
			return error_hint(error_usage("unknown option '%s'", argv[optind - 1]), SEE_HELP);
	}
	if (argc - optind != 1 && !request->help)
		return error_hint(error_usage("script needs one recording, or - for standard input"), SEE_HELP);
	if (!request->help)
		request->recording = argv[optind];
	if (!format)
		format = request->output && ends_with(request->output, ".jsonl") ? "json" : "text";
	return output_format_parse(format, &request->format);
}

/* Opening the output empties it, so a slip in the recording's name must show first. */
static struct error *open_output(const struct request *request, int *fd)
{
	struct stat input, output;
	if (same_text(request->recording, "-") ? fstat(STDIN_FILENO, &input) : stat(request->recording, &input))
		return error_errno(errno, "cannot open %s", request->recording);
	if (stat(request->output, &output) == 0 && S_ISREG(output.st_mode) && output.st_dev == input.st_dev &&
	    output.st_ino == input.st_ino)
		return error_hint(error_usage("%s is the recording itself", request->output), "give -o another name");
	*fd = open(request->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return *fd < 0 ? error_errno(errno, "cannot create %s", request->output) : NULL;
}

static struct error *replay(const struct request *request, int fd)
{
	struct output_options options = { .format = request->format,
		                          .fd = fd,
		                          .name = request->output ? request->output : "standard output",
		                          .colour = diagnostics_use_colour(fd),
		                          .notes = &terminal_notes };
	struct sink *sink;
	TRY(output_open(&options, &sink));
	AUTO_BUF struct buf closing_line = { 0 };
	struct error *error = recording_read(request->recording, &terminal_notes, sink, &closing_line);
	sink->destroy(sink);
	if (closing_line.length)
		diagnostics_say("%s", buf_string(&closing_line));
	if (!error || error->code != EPIPE)
		return error;
	/* The reader, such as head, has all that it wants. */
	error_free(error);
	return NULL;
}

static struct error *script(int argc, char **argv)
{
	struct request request = { .recording = "-" };
	TRY(parse_arguments(argc, argv, &request));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}
	if (!request.output)
		return replay(&request, STDOUT_FILENO);
	int fd = -1;
	TRY(open_output(&request, &fd));
	struct error *error = replay(&request, fd);
	if (close(fd) != 0 && !error)
		return error_errno(errno, "cannot write to %s", request.output);
	return error;
}

int command_script(int argc, char **argv)
{
	return diagnostics_finish(script(argc, argv));
}
