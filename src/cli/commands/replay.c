#include "cli/commands/replay.h"

#include <errno.h>

#include "cli/filter/record_filter.h"
#include "cli/options/options.h"
#include "cli/terminal/diagnostics.h"
#include "output/replay/merge.h"

const struct option_row replay_options[] = {
	{ "if", OPTION_IF, "CONDITION",
	  .help = "take only the records that pass; it is written as in a spec, with their recorded names" },
	{ 0 },
};

static struct error *take_condition(const struct command_line *line, struct record_filter *filter)
{
	const struct given_option *last = command_line_find(line, OPTION_IF);
	FOR_EACH(option, &line->options)
		if (option->row->key == OPTION_IF && option != last)
			return error_hint(error_usage("--if is given twice"), "join the conditions with && or ||");
	return last ? record_filter_init(filter, last->value, &terminal_notes) : NULL;
}

struct error *replay(const struct command_line *line, struct output_options options)
{
	CLEANUP(record_filter_free) struct record_filter filter = { 0 };
	TRY(take_condition(line, &filter));
	struct sink *sink;
	options.colour = diagnostics_use_colour(options.fd);
	options.notes = &terminal_notes;
	options.condition = command_line_value(line, OPTION_IF);
	TRY(output_open(&options, &sink));
	if (filter.term)
		sink = filter_sink_new(&filter.filter, sink);
	const string_list *paths = &line->operands;
	AUTO_BUF struct buf whole_run = { 0 };
	struct error *error = paths->count > 1 ? recordings_merge(paths, &terminal_notes, sink, &whole_run)
	                                       : recording_read(paths->items[0], &terminal_notes, sink, &whole_run);
	sink->destroy(sink);
	struct buf *closing_line = filter.term ? &filter.closing_line : &whole_run;
	if (closing_line->length)
		diagnostics_say("%s", buf_string(closing_line));
	if (!error || error->code != EPIPE)
		return error;
	/* The reader, such as head, has all that it wants. */
	error_free(error);
	return NULL;
}
