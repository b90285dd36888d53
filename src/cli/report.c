/* probectl report: counts, shares and histograms from a recording. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/diagnostics.h"
#include "output/output.h"
#include "output/recording.h"

#define SEE_HELP "'probectl report --help' shows the usage"

static const char help[] = "Usage: probectl report [--sort KEYS] [--hist NAME] [--format text|json] RECORDING\n"
			   "Count the hits of a recording. RECORDING may be - for standard input.\n"
			   "\n"
			   "      --sort KEYS  count by these keys, with commas between them; by default\n"
			   "                   hits by probe, and samples by symbol,dso\n"
			   "      --hist NAME  draw how a number is spread, with p50, p99 and max\n"
			   "      --format F   text or json\n"
			   "  -h, --help       show this help\n"
			   "\n"
			   "A key is probe, func, comm, pid, tid, dso, symbol, duration, retval, an argument,\n"
			   "or a part of one, as in v.next or a[2]. args.NAME is always an argument.\n"
			   "\n"
			   "Examples:\n"
			   "  probectl record -e 'parse()' -o run.jsonl ./server\n"
			   "  probectl report --sort comm,retval run.jsonl\n"
			   "  probectl report --hist duration run.jsonl\n";

struct request {
	const char *recording;
	struct output_options output;
	bool help;
};

static struct error *parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = { { "sort", required_argument, NULL, 'S' },
		                                 { "hist", required_argument, NULL, 'H' },
		                                 { "format", required_argument, NULL, 'F' },
		                                 { "help", no_argument, NULL, 'h' },
		                                 { 0 } };
	struct output_options *output = &request->output;
	optind = 0;
	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if ((option == 'S' && output->sort) || (option == 'H' && output->hist))
			return error_hint(error_usage("--%s is given twice", option == 'S' ? "sort" : "hist"),
			                  SEE_HELP);
		if (option == 'S')
			output->sort = optarg;
		else if (option == 'H')
			output->hist = optarg;
		else if (option == 'F')
			TRY(output_format_parse(optarg, &output->format));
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
		return error_hint(error_usage("report needs one recording, or - for standard input"), SEE_HELP);
	request->recording = argv[optind];
	output->summary = !output->hist;
	return NULL;
}

static struct error *report(int argc, char **argv)
{
	struct request request = { .output = { .fd = STDOUT_FILENO,
		                               .name = "standard output",
		                               .colour = diagnostics_use_colour(STDOUT_FILENO),
		                               .notes = &terminal_notes } };
	TRY(parse_arguments(argc, argv, &request));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}
	struct sink *sink;
	TRY(output_open(&request.output, &sink));
	AUTO_BUF struct buf closing_line = { 0 };
	struct error *error = recording_read(request.recording, &terminal_notes, sink, &closing_line);
	sink->destroy(sink);
	if (closing_line.length)
		diagnostics_say("%s", buf_string(&closing_line));
	if (!error || error->code != EPIPE)
		return error;
	/* The reader, such as head, has all that it wants. */
	error_free(error);
	return NULL;
}

int command_report(int argc, char **argv)
{
	return diagnostics_finish(report(argc, argv));
}
