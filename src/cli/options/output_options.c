#include "cli/options/output_options.h"

#include <unistd.h>

#include "cli/options/quantities.h"
#include "cli/terminal/diagnostics.h"

const char *const time_styles[] = { [TIME_RELATIVE] = "relative", [TIME_WALL] = "wall", [TIME_DELTA] = "delta", NULL };

const struct option_row table_options[] = {
	{ "sort", OPTION_SORT, "KEYS", COMPLETE_KEYS,
	  .help = "count by these keys, with commas between them, which 'probectl report --help' lists; by default "
	          "hits by probe, and samples by symbol,dso" },
	{ "hist", OPTION_HIST, "NAME", COMPLETE_NUMBER_KEY,
	  .help = "draw how a number is spread, with its p50, p99 and max" },
	{ "stats", OPTION_STATS, "VALUE", COMPLETE_NUMBER_KEY,
	  .help = "add the sum, mean, p50, p99 and max of this number to each row" },
	{ "top", OPTION_TOP, "N", .help = "print only the first N rows" },
	{ "interval", OPTION_INTERVAL, "TIME", .help = "print the tables of each such time alone" },
	{ "unfinished", OPTION_UNFINISHED, .help = "take the unfinished calls and spans in place of the finished" },
	{ 0 },
};

const struct option_row format_options[] = {
	{ "time", OPTION_TIME, "STYLE", COMPLETE_CHOICE, .choices = time_styles,
	  .help = "the time in text: since the start, by the clock, or since the line before" },
	{ "depth", OPTION_DEPTH, "N", .help = "in a tree, leave out what is more than N calls deep" },
	{ "min-duration", OPTION_MIN_DURATION, "TIME", .help = "in a tree, leave out the calls that took less" },
	{ "weight", OPTION_WEIGHT, "VALUE", COMPLETE_NUMBER_KEY,
	  .help = "in folded and html, give stacks this number's sum for a width" },
	{ 0 },
};

bool is_output_option(const struct given_option *option)
{
	return option->row->key >= OPTION_SORT && option->row->key <= OPTION_WEIGHT;
}

struct error *output_take_option(struct output_options *output, const struct given_option *option)
{
	const char *value = option->value;
	unsigned index;
	switch (option->row->key) {
	case OPTION_TOP:
		return parse_count("--top", value, UINT32_MAX, &output->top);
	case OPTION_INTERVAL:
		return parse_time("--interval", value, &output->interval_ns);
	case OPTION_DEPTH:
		return parse_count("--depth", value, UINT32_MAX, &output->depth);
	case OPTION_MIN_DURATION:
		return parse_time("--min-duration", value, &output->least_duration_ns);
	case OPTION_TIME:
		TRY(option_choice(option, &index));
		output->time_style = (enum time_style)index;
		break;
	case OPTION_SORT:
		output->sort = value;
		break;
	case OPTION_HIST:
		output->hist = value;
		break;
	case OPTION_STATS:
		output->stats = value;
		break;
	case OPTION_WEIGHT:
		output->weight = value;
		break;
	default:
		output->counts_unfinished = true;
	}
	return NULL;
}

static struct error *check_formats(const struct output_options *output)
{
	enum output_format format = output->format;
	const struct {
		const char *option;
		bool is_given, suits_format;
		const char *formats;
	} rules[] = {
		{ "--depth", output->depth, format == OUTPUT_TREE, "tree" },
		{ "--min-duration", output->least_duration_ns, format == OUTPUT_TREE, "tree" },
		{ "--weight", output->weight, format == OUTPUT_FOLDED || format == OUTPUT_HTML, "folded or html" },
		{ "--time", output->time_style, format == OUTPUT_TEXT || format == OUTPUT_TREE, "text or tree" },
		{ "--interval", output->interval_ns, format == OUTPUT_TEXT || format == OUTPUT_JSON, "text or json" },
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].is_given && !rules[i].suits_format)
			return error_hint(error_usage("%s does not apply to this format", rules[i].option),
			                  "it goes with --format %s", rules[i].formats);
	return NULL;
}

struct error *output_options_finish(struct output_options *output, const char *path)
{
	output->summary |= output->stats || output->top || (output->interval_ns && !output->hist);
	TRY(check_formats(output));
	if (!path && output->format == OUTPUT_HTML && isatty(STDOUT_FILENO))
		return error_hint(error_usage("a page is not for a terminal"), "write it to a file with -o FILE.html");
	if (path && output->format == OUTPUT_TEXT && (ends_with(path, ".html") || ends_with(path, ".htm")))
		note(&terminal_notes, "%s gets plain text; for a page, add --format html", path);
	return NULL;
}
